//! Checking that a program refers only to things that exist, in time linear in its size.
//!
//! The executor and compiled code index registers without a check of their own, and rely on this.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::schema::{
    Access, Call, Callee, ConstraintLabels, Contents, Instr, Labels, List, Operand, Place,
    Procedure, ProcedureId, Product, Role, SiteId, Term, Visitor,
};

/// The most scalars in one value.
const MOST_CELLS: usize = (1 << 31) - 1;
/// Compiled components call each other on the machine's stack.
const MOST_COMPONENT_DEPTH: u32 = 1000;

impl Contents {
    pub(crate) fn is_valid(&self) -> bool {
        let mut depths = SecondaryMap::<ProcedureId, u32>::new();
        let procedures_are_valid = self.procedures.iter().all(|(id, procedure)| {
            let is_valid = Registers::are_valid(procedure) && self.references_are_valid(id);
            let children = procedure.lists.calls.iter().filter_map(|call| match call.callee {
                Callee::Child { procedure, .. } => Some(depths[procedure] + 1),
                Callee::Routine { .. } => None,
            });
            let other_version = procedure.on_bits().map(|other| depths[other]);
            depths[id] = children.chain(other_version).max().unwrap_or(0);
            is_valid && depths[id] <= MOST_COMPONENT_DEPTH
        });
        procedures_are_valid && self.data_are_valid() && self.interface_is_valid()
    }

    fn data_are_valid(&self) -> bool {
        let inputs = self.inputs.iter().map(|input| &input.shape);
        // A few bytes can describe an array of any length, and names and outputs visit every element.
        let mut shapes = self.namings.values().chain(inputs).chain([&self.outputs]);
        shapes.all(|shape| shape.count(1) <= MOST_CELLS)
            && self.checks.values().all(|check| self.has_place(check.place))
            && self.globals.values().all(|&table| self.tables.is_valid(table))
            && self.tables.values().all(|table| {
                table.cells.len() <= table.len as usize
                    && table.cells.iter().all(|&cell| self.field.is_scalar(cell))
            })
    }

    fn interface_is_valid(&self) -> bool {
        let Some((_, main)) = self.procedures.last() else { return false };
        let inputs = self.inputs.iter().map(|it| it.shape.signals()).fold(0, usize::saturating_add);
        !main.is_routine()
            && inputs == main.inputs.len as usize
            && self.outputs.signals() < self.counts.wires as usize
            && self.counts.wires == self.wires.len()
            && self.order_is_valid()
    }

    /// The outputs come first in either order.
    fn order_is_valid(&self) -> bool {
        let Some(start) = self.order.first() else { return true };
        let stored = u64::from(self.wires.len());
        let total: u64 = self.order.iter().map(|range| u64::from(range.len)).sum();
        (start.first == 0 && self.outputs.signals() < start.len as usize)
            && total == stored
            && self
                .order
                .iter()
                .all(|range| u64::from(range.first) + u64::from(range.len) <= stored)
    }

    fn has_place(&self, place: Option<Place>) -> bool {
        place.is_none_or(|place| self.files.is_valid(place.file))
    }

    fn references_are_valid(&self, id: ProcedureId) -> bool {
        let procedure = &self.procedures[id];
        let (sites, lists) = (&procedure.sites, &procedure.lists);
        let has_site = |site: SiteId| procedure.is_routine() || sites.is_valid(site);
        let is_earlier_component = |other| other < id && !self.procedures[other].is_routine();
        let role_is_valid = match procedure.role {
            Role::Component { on_bits } => on_bits.is_none_or(is_earlier_component),
            Role::Routine { place } => self.has_place(place) && sites.is_empty(),
        };
        let call_is_valid = |call: &Call| match call.callee {
            Callee::Child { procedure: child, .. } => {
                !procedure.is_routine() && is_earlier_component(child)
            }
            Callee::Routine { procedure, .. } => {
                self.procedures.get(procedure).is_some_and(Procedure::is_routine)
            }
        };
        // No call is in two instructions, which keeps this linear.
        let mut calls_left = lists.calls.len();
        let mut instr_is_valid = |position: usize, instr: &Instr| match *instr {
            Instr::Check { check, site, .. } | Instr::CheckWords { check, site, .. } => {
                self.checks.is_valid(check) && has_site(site)
            }
            Instr::Call { calls } => {
                calls_left.checked_sub(calls.len as usize).map(|left| calls_left = left).is_some()
                    && (calls.len == 1 || lists[calls].iter().all(Call::is_to_child))
            }
            // Only a routine has a limit on its steps, so only a routine can loop.
            Instr::Branch { target, .. } => {
                target.index() <= procedure.code.len()
                    && (procedure.is_routine() || target.index() > position)
            }
            Instr::Table { table, .. } => self.tables.is_valid(table),
            Instr::Pack { len, items, .. } => items.len <= len,
            Instr::LoadGlobal { global, .. } | Instr::StoreGlobal { global, .. } => {
                self.globals.is_valid(global)
            }
            Instr::Log { format, .. } => self.formats.is_valid(format),
            _ => true,
        };
        role_is_valid
            && procedure.felt_constants.iter().all(|&constant| self.field.is_scalar(constant))
            && sites.iter().all(|(id, site)| {
                self.namings.is_valid(site.naming) && site.within.is_none_or(|it| it.site < id)
            })
            && lists.calls.iter().all(|call| has_site(call.site) && call_is_valid(call))
            && procedure.code.iter().enumerate().all(|(at, instr)| instr_is_valid(at, instr))
    }
}

/// Checks the registers and lists of one procedure.
struct Registers<'a> {
    procedure: &'a Procedure,
    all_exist: bool,
    mentions: u64,
}

impl Registers<'_> {
    fn are_valid(procedure: &Procedure) -> bool {
        let Procedure { felt_constants, word_constants, felts, words, arrays, lists, .. } =
            procedure;
        let mut this = Registers { procedure, all_exist: true, mentions: 0 };
        let terms = lists.terms.iter().map(|term| Operand::Word(term.word));
        let factors =
            lists.products.iter().flat_map(|it| [it.prepared, it.plain].map(Operand::Felt));
        let guards = lists.calls.iter().filter_map(|call| match call.callee {
            Callee::Routine { guard, .. } => Some(Operand::Word(guard)),
            Callee::Child { .. } => None,
        });
        for operand in lists.operands.iter().copied().chain(terms).chain(factors).chain(guards) {
            this.register(operand, Access::Read);
        }
        let passed = lists.calls.iter().flat_map(|call| [call.args, call.results]);
        for mut list in passed.chain([procedure.inputs, procedure.outputs]) {
            this.operands(&mut list, Access::Read);
        }
        procedure.code.iter().for_each(|&(mut instr)| instr.visit(&mut this));

        // A register is a constant, a spare or mentioned, so a small file cannot ask for a large frame.
        let accounted = this.mentions + (felt_constants.len() + word_constants.len() + 3) as u64;
        this.all_exist
            && felt_constants.len() <= *felts as usize
            && word_constants.len() <= *words as usize
            && [felts, words, arrays].map(|&count| u64::from(count)).iter().sum::<u64>()
                <= accounted
    }

    fn list<T>(&mut self, list: List<T>, whole: &[T]) {
        self.all_exist &= u64::from(list.start) + u64::from(list.len) <= whole.len() as u64;
    }
}

impl Visitor for Registers<'_> {
    #[inline]
    fn register(&mut self, operand: Operand, _: Access) -> Operand {
        let count = match operand {
            Operand::Felt(_) => self.procedure.felts,
            Operand::Word(_) => self.procedure.words,
            Operand::Array(_) | Operand::Taken(_) => self.procedure.arrays,
        };
        self.all_exist &= operand.number() < count;
        self.mentions += 1;
        operand
    }

    fn operands(&mut self, list: &mut List<Operand>, _: Access) {
        self.list(*list, &self.procedure.lists.operands);
    }

    fn terms(&mut self, list: &mut List<Term>) {
        self.list(*list, &self.procedure.lists.terms);
    }

    fn products(&mut self, list: &mut List<Product>) {
        self.list(*list, &self.procedure.lists.products);
    }

    fn calls(&mut self, list: &mut List<Call>) {
        self.list(*list, &self.procedure.lists.calls);
    }
}

impl Labels {
    pub(crate) fn are_valid(&self) -> bool {
        self.instances.values().all(|instance| instance.signals.count(1) <= MOST_CELLS)
            && self.constraints.iter().all(|it| it.signals.len() <= ConstraintLabels::MOST_SIGNALS)
    }
}
