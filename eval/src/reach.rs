//! Which nodes the constraints depend on.

use cranelift_entity::{EntitySet, PrimaryMap};
use llzk_dialects::scalar::ScalarOp;
use llzk_ir::{Diagnostic, Span};

use crate::circuit::{Child, Effect, Instance, InstanceId};
use crate::graph::{Node, NodeId};

impl Child {
    /// The arguments of `@constrain` that the child's constraints depend on, with their positions.
    pub fn constrained_args<'a>(
        &'a self,
        callee: &'a Instance,
    ) -> impl Iterator<Item = (usize, NodeId)> + 'a {
        self.constrained_on
            .iter()
            .copied()
            .enumerate()
            .filter(|(at, _)| callee.input_is_constrained[*at])
    }
}

impl Instance {
    /// The nodes that constraints are stated on, here or in a child.
    pub fn constraint_roots<'a>(
        &'a self,
        instances: &'a PrimaryMap<InstanceId, Self>,
    ) -> impl Iterator<Item = NodeId> + 'a {
        let args = self
            .children()
            .flat_map(|(_, child)| child.constrained_args(&instances[child.instance]));
        self.constraints.iter().flat_map(|constraint| constraint.sides).chain(args.map(|arg| arg.1))
    }

    /// The roots and all that they are computed from. The rest of `@constrain` is dead code.
    pub fn constrained_nodes(&self, instances: &PrimaryMap<InstanceId, Self>) -> EntitySet<NodeId> {
        let mut reached = EntitySet::with_capacity(self.graph.len());
        reached.extend(self.constraint_roots(instances));
        self.graph.close_over_operands(&mut reached);
        reached
    }

    /// Fills in what the constraints depend on, and refuses values that no constraint can bind.
    pub(crate) fn analyse(
        &mut self,
        instances: &PrimaryMap<InstanceId, Self>,
    ) -> Result<(), Diagnostic> {
        let reached = self.constrained_nodes(instances);
        self.input_is_constrained =
            self.inputs.iter().map(|&input| reached.contains(input)).collect();
        let mut is_polynomial =
            self.children().all(|(_, child)| instances[child.instance].is_polynomial);
        for node in reached.iter() {
            match self.graph[node] {
                Node::Unwritten => {
                    let why = "a constraint depends on this value, which is not a signal, so a prover \
                               could choose it freely; have `@compute` write it to a felt member";
                    return Err(self.refuse(
                        node,
                        self.graph.origin(node).unwrap_or(self.span),
                        why,
                    ));
                }
                Node::Result(effect, _) if matches!(self.effects[effect], Effect::Child(_)) => {}
                Node::Hinted(_) | Node::Result(..) | Node::Read { .. } => {
                    let why = "a constraint depends on this, which is known only when the witness \
                               is computed; compute it in `@compute` and constrain the result";
                    return Err(self.refuse(
                        node,
                        self.graph.origin(node).unwrap_or(self.span),
                        why,
                    ));
                }
                _ => is_polynomial &= self.graph[node].is_polynomial(),
            }
        }
        self.is_polynomial = is_polynomial;
        Ok(())
    }

    /// An error about a node, with a note on the first constraint that depends on it.
    pub fn refuse(&self, node: NodeId, span: Span, message: &str) -> Diagnostic {
        let mut tainted = EntitySet::new();
        for id in self.graph.ids() {
            if id == node || self.graph.operands(id).any(|operand| tainted.contains(operand)) {
                tainted.insert(id);
            }
        }
        let error = Diagnostic::error(span, message);
        match self.constraints.iter().find(|c| c.sides.iter().any(|&side| tainted.contains(side))) {
            Some(constraint) => error.note(constraint.span, "the constraint is here"),
            None => error,
        }
    }
}

impl Node {
    /// Whether the node is a polynomial in its operands, as a leaf is.
    pub fn is_polynomial(self) -> bool {
        match self {
            Self::Op(op, ..) => matches!(op, ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul),
            Self::Select { .. } | Self::Pick { .. } => false,
            Self::Provided { .. } | Self::Condition { .. } | Self::Both(_) => false,
            _ => true,
        }
    }
}
