//! What the witness code would compute from the values that the solver has so far.

use cranelift_entity::EntityRef;
use llzk_eval::{Node, NodeId};
use llzk_facts::region::FrameId;
use llzk_ir::field::Felt;
use llzk_ir::stack;
use llzk_rows::linear::Var;

use super::solver::Solver;
use super::stage::Origin;

impl Solver<'_, '_> {
    /// Routines and arrays are left to the runtime, which knows only the frame's arguments.
    pub fn suggestion(&mut self, var: Var) -> Felt {
        let Origin { frame, var } = self.stage.origins[var];
        let id = self.stage.frames[frame].instance;
        let study = &self.player.setting.studies[id];
        let signal = study.signals[var];
        let is_own = study.alias(signal.source) == Some(var);
        let found = if is_own {
            self.compute(frame, signal.source)
        } else {
            self.evaluate(frame, signal.source)
        };
        found.unwrap_or_else(|| {
            if !self.own_values.contains_key(&frame) {
                let args = self.args_of(frame);
                self.own_values.insert(frame, self.player.own_values(id, &args));
            }
            self.own_values[&frame].get(&signal.node).copied().unwrap_or_default()
        })
    }

    pub fn args_of(&mut self, frame: FrameId) -> Vec<Felt> {
        let inputs =
            &self.player.setting.circuit.instances[self.stage.frames[frame].instance].inputs;
        (0..inputs.len())
            .map(|position| self.argument(frame, position).unwrap_or_default())
            .collect()
    }

    fn argument(&mut self, frame: FrameId, position: usize) -> Option<Felt> {
        let stage = self.stage;
        let (Some(child), Some(seat)) =
            (stage.frames[frame].child, stage.region.frames[frame].seat)
        else {
            return self.values[stage.args[position].index()].or(Some(self.args[position].value));
        };
        let meaning = stage.region.meaning(frame, Var::new(1 + position));
        if !meaning.is_empty() && self.open(meaning).next().is_none() {
            return Some(self.known_part(meaning));
        }
        self.evaluate(seat.parent, child.constrained_on[position])
            .or_else(|| self.evaluate(seat.parent, child.computed_from[position]))
    }

    fn evaluate(&mut self, frame: FrameId, node: NodeId) -> Option<Felt> {
        let id = self.stage.frames[frame].instance;
        let (setting, study) = (self.player.setting, &self.player.setting.studies[id]);
        match setting.circuit.instances[id].graph[node] {
            Node::Const(_) | Node::Input(_) => return self.compute(frame, node),
            _ => {}
        }
        let vars = study.var(node).into_iter().chain(study.alias(node));
        let mut values =
            vars.filter_map(|var| self.values[self.stage.region.var(frame, var)?.index()]);
        if let Some(value) = values.next() {
            return Some(value);
        }
        if let Some(&known) = self.computed.get(&(frame, node)) {
            return known;
        }
        let value = stack::grow(|| self.compute(frame, node));
        *self.computed.entry((frame, node)).or_insert(value)
    }

    fn compute(&mut self, frame: FrameId, node: NodeId) -> Option<Felt> {
        let instance = &self.player.setting.circuit.instances[self.stage.frames[frame].instance];
        let graph = &instance.graph;
        match graph[node] {
            Node::Const(_) => graph.value(node),
            Node::Input(position) => self.argument(frame, position as usize),
            Node::Op(op, a, b) => {
                let (a, b) = (self.evaluate(frame, a)?, self.evaluate(frame, b)?);
                Some(op.apply(&graph.field, a, b).unwrap_or_default())
            }
            Node::Select { condition, if_true, if_false } => {
                let is_false = self.evaluate(frame, condition)?.is_zero();
                self.evaluate(frame, if is_false { if_false } else { if_true })
            }
            Node::Pick { index, items } => {
                let position = self.evaluate(frame, index)?.to_usize();
                let item = position.and_then(|position| graph.list(items).get(position));
                item.map_or(Some(Felt::ZERO), |&item| self.evaluate(frame, item))
            }
            other => self.evaluate(frame, other.honest_source()?),
        }
    }
}
