//! From an instance's polynomial constraints to rows of degree two, with helper variables.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{Circuit, Graph, Instance, InstanceId, Node, NodeId, Part};
use llzk_ir::Diagnostic;
use llzk_rows::linear::{Coeff, Table, Term, Var, as_constant};
use llzk_rows::rows::Owner;
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Slot;
use crate::draft::{Draft, Origin, Place};
use crate::journal::{Entry, owned};
use crate::library::Library;
use crate::lower::OptLevel;

/// A shared sum with more terms than this gets a helper, so that its users do not each copy it.
const LONGEST_SHARED_SUM: usize = 32;

/// What a node has been lowered to. A node with one user has no form: that user takes it apart.
#[derive(Clone, Copy, Default)]
enum Form {
    #[default]
    None,
    Var(Var),
    /// A position in `forms`.
    Sum(u32),
    /// The position of two factors in `forms`. Unless a row takes it, it gets a helper.
    Product(u32),
}

/// A product in a sum.
struct Product {
    node: NodeId,
    /// The position of its two factors in `forms`.
    factors: usize,
    scale: Coeff,
}

struct Lineariser<'a> {
    graph: &'a Graph,
    library: &'a mut Library,
    draft: Draft,
    uses: SecondaryMap<NodeId, u8>,
    form: SecondaryMap<NodeId, Form>,
    forms: Table,
    helpers: FxHashMap<NodeId, Var>,
    /// The products whose helpers have their rows.
    stated: EntitySet<NodeId>,
    /// The nodes that are yet to be added to the sum, each with its coefficient.
    pending: Vec<(NodeId, Coeff)>,
    terms: Vec<Term>,
}

/// `interface` is main's inputs and outputs in wire order, or `None` for any other instance.
pub fn linearise(
    circuit: &Circuit,
    instance: &Instance,
    interface: Option<&[NodeId]>,
    units: &SecondaryMap<InstanceId, Option<UnitId>>,
    library: &mut Library,
) -> Result<Draft, Diagnostic> {
    let mut this = Lineariser {
        graph: &instance.graph,
        draft: Draft::new(library),
        library,
        uses: count_uses(instance, &circuit.instances),
        form: SecondaryMap::with_capacity(instance.graph.len()),
        forms: Table::default(),
        helpers: FxHashMap::default(),
        stated: EntitySet::new(),
        pending: Vec::new(),
        terms: Vec::new(),
    };
    for &node in interface.unwrap_or(&instance.inputs) {
        this.form[node] =
            Form::Var(this.draft.pin(interface.map_or(Origin::Bound, |_| Origin::Own(node))));
    }
    for part in &instance.parts {
        if let Part::Signal(signal) = *part
            && matches!(this.form[signal], Form::None)
        {
            this.form[signal] = Form::Var(this.draft.vars.push(Origin::Own(signal)));
        }
    }

    let arguments = this.place_children(circuit, instance, units);
    for node in instance.graph.ids() {
        this.prepare(node);
    }
    for (var, node) in arguments {
        this.draft.sum.add(&mut this.library.coeffs, var.into());
        this.pending.push((node, this.library.coeffs.minus_one));
        this.constrain_to_zero();
    }
    for constraint in &instance.constraints {
        let [lhs, rhs] = constraint.sides;
        this.pending.extend([(lhs, Coeff::ONE), (rhs, this.library.coeffs.minus_one)]);
        if !this.constrain_to_zero() {
            return Err(Diagnostic::error(
                constraint.span,
                "the constraint that this makes can never hold",
            ));
        }
    }
    for &output in instance.outputs.iter().filter(|_| interface.is_none()) {
        this.combination(output);
        this.draft.outputs.push(&this.terms);
    }
    Ok(this.draft)
}

/// How many constraints, outputs and constrained nodes use each node, saturating.
fn count_uses(
    instance: &Instance,
    instances: &PrimaryMap<InstanceId, Instance>,
) -> SecondaryMap<NodeId, u8> {
    let mut uses = SecondaryMap::<NodeId, u8>::with_capacity(instance.graph.len());
    let roots = instance.constraint_roots(instances).chain(instance.outputs.iter().copied());
    roots.for_each(|root| uses[root] = uses[root].saturating_add(1));
    for node in instance.graph.ids().rev() {
        if uses[node] > 0 {
            instance
                .graph
                .operands(node)
                .for_each(|operand| uses[operand] = uses[operand].saturating_add(1));
        }
    }
    uses
}

impl Lineariser<'_> {
    /// Returns the helpers that stand for arguments, each with the expression that it must equal.
    fn place_children(
        &mut self,
        circuit: &Circuit,
        instance: &Instance,
        units: &SecondaryMap<InstanceId, Option<UnitId>>,
    ) -> Vec<(Var, NodeId)> {
        let mut arguments = Vec::new();
        let mut ports = Table::default();
        for (id, child) in instance.children() {
            let callee = &circuit.instances[child.instance];
            ports.clear();
            ports.push(&[Var::ONE.into()]);
            for (&arg, &is_constrained) in
                child.constrained_on.iter().zip(&callee.input_is_constrained)
            {
                match (self.form[arg], self.graph[arg]) {
                    _ if !is_constrained => self.terms.clear(),
                    (Form::Var(var), _) => [var.into()][..].clone_into(&mut self.terms),
                    (Form::Sum(_), _) | (_, Node::Const(_)) => self.combination(arg),
                    _ => {
                        let is_new = !self.helpers.contains_key(&arg);
                        let helper = self.helper(arg);
                        arguments.extend(is_new.then_some((helper, arg)));
                        [helper.into()][..].clone_into(&mut self.terms);
                    }
                }
                ports.push(&self.terms);
            }

            self.draft.recorder.record(|| Entry::Child { effect: id, ports: owned(ports.iter()) });
            let unit = units[child.instance].expect("children are lowered first");
            let owner = self.library.owners.child(child.instance);
            self.draft.place(
                self.library,
                unit,
                Place { child: Some(id), slot: Slot::FIRST },
                owner,
                &mut ports,
            );
            for (position, output) in self.library.units[unit].outputs.iter().enumerate() {
                let result = child.first_result.offset(position);
                if self.uses[result] > 0 {
                    let terms =
                        self.draft.sum.substitute(&mut self.library.coeffs, output, |var| {
                            &ports[var.index()]
                        });
                    self.form[result] = store(&mut self.forms, terms);
                }
            }
        }
        arguments
    }

    /// Gives a node its form, if it needs one. Its operands already have theirs.
    fn prepare(&mut self, node: NodeId) {
        if self.uses[node] == 0 || !matches!(self.form[node], Form::None) {
            return;
        }
        self.form[node] = match self.graph[node] {
            Node::Wire { .. } => Form::Var(self.helper(node)),
            Node::Op(ScalarOp::Mul, a, b) if self.scaled(a, b).is_none() => {
                let [first, _] = [a, b].map(|factor| {
                    self.combination(factor);
                    self.forms.push(&self.terms)
                });
                Form::Product(first as u32)
            }
            Node::Op(..) if self.uses[node] > 1 => {
                self.combination(node);
                if self.terms.len() <= LONGEST_SHARED_SUM {
                    store(&mut self.forms, &self.terms)
                } else {
                    let helper = self.helper(node);
                    self.draft.add_linear(self.library, &self.terms, Coeff::ONE, &[helper.into()]);
                    Form::Var(helper)
                }
            }
            _ => Form::None,
        };
    }

    /// The one variable that stands for a node's value.
    fn helper(&mut self, node: NodeId) -> Var {
        *self.helpers.entry(node).or_insert_with(|| self.draft.vars.push(Origin::Own(node)))
    }

    /// The other factor and the constant, if one factor is a constant.
    fn scaled(&mut self, a: NodeId, b: NodeId) -> Option<(NodeId, Coeff)> {
        let (other, value) =
            self.graph.value(a).map(|k| (b, k)).or_else(|| self.graph.value(b).map(|k| (a, k)))?;
        Some((other, self.library.coeffs.intern(value)))
    }

    /// Leaves the node, as a combination of variables, in `self.terms`.
    fn combination(&mut self, node: NodeId) {
        self.pending.push((node, Coeff::ONE));
        self.collect(false);
    }

    /// States that the pending nodes add up to zero. Returns whether they can.
    fn constrain_to_zero(&mut self) -> bool {
        let Some(Product { node, factors, scale }) = self.collect(true) else {
            if !self.terms.is_empty() {
                self.draft.linear.push(&self.terms);
            }
            return as_constant(&self.terms).is_none_or(|constant| constant == Coeff::ZERO);
        };
        let coeffs = &mut self.library.coeffs;
        self.draft.recorder.record_node(node, || {
            let factor = coeffs.div(coeffs.minus_one, scale);
            self.terms
                .iter()
                .map(|&it| Term { coeff: coeffs.mul(it.coeff, factor), ..it })
                .collect()
        });
        // scale·A·B + rest = 0, with the sign moved to whichever side keeps A's coefficients.
        let (factor_scale, rest_scale) = match scale {
            Coeff::ONE => (Coeff::ONE, coeffs.minus_one),
            _ => (coeffs.neg(scale), Coeff::ONE),
        };
        let mut a = self.forms[factors].to_vec();
        a.iter_mut().for_each(|term| term.coeff = coeffs.mul(term.coeff, factor_scale));
        self.terms.iter_mut().for_each(|term| term.coeff = coeffs.mul(term.coeff, rest_scale));
        self.draft.add_row(
            self.library,
            [&a, &self.forms[factors + 1], &self.terms],
            Owner::ITSELF,
        );
        true
    }

    /// Whether a row may state a product itself, and not through a helper. At `-O0`, where no helper
    /// is ever eliminated, stating a short product again is the cheaper way to share it.
    fn may_state(&self, product: &Product) -> bool {
        let terms = self.forms[product.factors].len() + self.forms[product.factors + 1].len();
        let is_argument =
            self.helpers.contains_key(&product.node) && !self.stated.contains(product.node);
        !is_argument
            && (self.uses[product.node] == 1
                || (self.library.level == OptLevel::O0 && terms <= LONGEST_SHARED_SUM))
    }

    /// Adds up the pending nodes into `self.terms`. If `may_multiply`, one product is left out and
    /// returned. The others are replaced by helpers.
    fn collect(&mut self, may_multiply: bool) -> Option<Product> {
        let mut products = self.collect_linear_part();
        products.sort_unstable_by_key(|product| product.node);
        products.dedup_by(|later, earlier| {
            let is_same = later.node == earlier.node;
            if is_same {
                earlier.scale = self.library.coeffs.add(earlier.scale, later.scale);
            }
            is_same
        });
        products.retain(|product| product.scale != Coeff::ZERO);
        let candidates =
            (0..products.len()).filter(|&at| may_multiply && self.may_state(&products[at]));
        let kept = candidates
            .max_by_key(|&at| !self.stated.contains(products[at].node))
            .map(|at| products.remove(at));

        for &Product { node, scale, .. } in &products {
            let var = self.helper(node);
            self.draft.sum.add(&mut self.library.coeffs, Term { var, coeff: scale });
        }
        self.draft.sum.finish().clone_into(&mut self.terms);
        for Product { node, factors, .. } in products {
            if self.stated.insert(node) {
                let row =
                    [&self.forms[factors], &self.forms[factors + 1], &[self.helpers[&node].into()]];
                self.draft.add_row(self.library, row, Owner::ITSELF);
            }
        }
        kept
    }

    /// Adds the pending nodes to the sum, except for the products in them, which it returns.
    fn collect_linear_part(&mut self) -> SmallVec<[Product; 2]> {
        let mut products = SmallVec::new();
        while let Some((node, scale)) = self.pending.pop() {
            let coeffs = &mut self.library.coeffs;
            match (self.form[node], self.graph[node]) {
                (Form::Var(var), _) => self.draft.sum.add(coeffs, Term { var, coeff: scale }),
                (Form::Sum(at), _) => {
                    self.draft.sum.add_scaled(coeffs, &self.forms[at as usize], scale)
                }
                (Form::Product(at), _) => {
                    products.push(Product { node, factors: at as usize, scale })
                }
                (Form::None, Node::Op(ScalarOp::Add, a, b)) => {
                    self.pending.extend([(a, scale), (b, scale)])
                }
                (Form::None, Node::Op(ScalarOp::Sub, a, b)) => {
                    self.pending.extend([(a, scale), (b, coeffs.neg(scale))])
                }
                (Form::None, Node::Op(ScalarOp::Mul, a, b)) => {
                    let (other, factor) = self.scaled(a, b).expect("other products have a form");
                    self.pending.push((other, self.library.coeffs.mul(factor, scale)));
                }
                (Form::None, _) => {
                    let value = coeffs
                        .intern(self.graph.value(node).expect("gadgets leave only polynomials"));
                    self.draft.sum.add_scaled(
                        coeffs,
                        &[Term { var: Var::ONE, coeff: value }],
                        scale,
                    );
                }
            }
        }
        products
    }
}

fn store(forms: &mut Table, terms: &[Term]) -> Form {
    match *terms {
        [Term { var, coeff: Coeff::ONE }] => Form::Var(var),
        _ => Form::Sum(forms.push(terms) as u32),
    }
}
