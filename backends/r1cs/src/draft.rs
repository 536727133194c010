//! A unit under construction, and the order in which it is simplified.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llzk_eval::{EffectId, NodeId};
use llzk_rows::linear::{Coeff, Sum, Table, Term, Var, variables};
use llzk_rows::rows::{Owner, Rows, Sides, constant_factor};
use llzk_rows::unit::{Placement, Port, Unit, UnitId};

use crate::Slot;
use crate::journal::{Entry, Journal, Recorder, owned};
use crate::library::{Constants, Library, Unsatisfiable};
use crate::lower::OptLevel;

/// Where a variable's value comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The constant 1 or an argument, which the parent supplies.
    Bound,
    /// A signal or a helper of this instance.
    Own(NodeId),
    Below(Place),
    /// It is in no row, and only the journal uses it.
    Proof,
}

/// A slot of one of the instance's children, or of the unit being specialised.
#[derive(Clone, Copy)]
pub struct Place {
    pub child: Option<EffectId>,
    pub slot: Slot,
}

impl Place {
    pub const ITSELF: Self = Self { child: None, slot: Slot::FIRST };

    pub fn offset(self, slot: Slot) -> Self {
        Self { slot: self.slot + slot, ..self }
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    pub vars: PrimaryMap<Var, Origin>,
    /// This many variables come first and are never eliminated.
    pub pinned: usize,
    pub products: Rows,
    /// Combinations that must be zero.
    pub linear: Table,
    pub outputs: Table,
    pub children: Vec<Placement<Place>>,
    pub bindings: Table,
    /// As in [`Size`](crate::eliminate::Size).
    pub added_terms: i64,
    pub sum: Sum,
    pub recorder: Recorder,
}

/// Each round only adds what the last one's substitutions revealed, so few are ever needed.
const MAX_ROUNDS: usize = 32;

impl Draft {
    pub fn new(library: &Library) -> Self {
        let recorder = Recorder(library.journals.as_ref().map(|_| Journal::default()));
        let mut draft = Self { recorder, ..Self::default() };
        draft.pin(Origin::Bound);
        draft
    }

    /// Adds a variable that is never eliminated. Those come before all others.
    pub fn pin(&mut self, origin: Origin) -> Var {
        debug_assert_eq!(self.pinned, self.vars.len());
        self.pinned += 1;
        self.vars.push(origin)
    }

    /// Adds `A·B = C`, as a linear row if a factor is constant.
    pub fn add_row(&mut self, library: &mut Library, [a, b, c]: Sides<'_>, owner: Owner) {
        let Some((scale, other)) = constant_factor([a, b, c]) else {
            return self.products.push([a, b, c], owner);
        };
        self.add_linear(library, other, scale, c);
    }

    /// Adds `scale·factor = c`.
    pub fn add_linear(&mut self, library: &mut Library, factor: &[Term], scale: Coeff, c: &[Term]) {
        let scale = library.coeffs.neg(scale);
        self.sum.add_scaled(&mut library.coeffs, c, Coeff::ONE);
        self.sum.add_scaled(&mut library.coeffs, factor, scale);
        let row = self.sum.finish();
        if !row.is_empty() {
            self.linear.push(row);
        }
    }

    /// Adds a child. `ports` holds what its constant and arguments are bound to, and is extended to
    /// at least all its ports.
    pub fn place(
        &mut self,
        library: &mut Library,
        id: UnitId,
        base: Place,
        owner: Owner,
        ports: &mut Table,
    ) {
        let unit = &library.units[id];
        self.added_terms = self.added_terms.saturating_add(unit.size.added_terms);
        self.adopt(unit.exposed_slots(), base, ports);
        self.add_pending(library, id, |var| &ports[var.index()]);
        if library.level != OptLevel::O0 && library.units[id].is_small() {
            return self.absorb(library, id, base, owner, ports);
        }
        self.children.push(Placement { unit: id, base, owner, bindings: self.bindings.len() });
        for binding in ports.iter() {
            self.bindings.push(binding);
        }
    }

    pub fn adopt(&mut self, slots: &[Slot], base: Place, ports: &mut Table) {
        for &slot in slots {
            ports.push(&[self.vars.push(Origin::Below(base.offset(slot))).into()]);
        }
    }

    fn add_pending<'a>(
        &mut self,
        library: &mut Library,
        id: UnitId,
        binding: impl Fn(Var) -> &'a [Term],
    ) {
        for row in library.units[id].pending.iter() {
            self.linear.push(self.sum.substitute(&mut library.coeffs, row, &binding));
        }
    }

    /// Makes a unit's private variables, rows and children this draft's own.
    fn absorb(
        &mut self,
        library: &mut Library,
        id: UnitId,
        base: Place,
        owner: Owner,
        ports: &mut Table,
    ) {
        self.adopt(library.units[id].private_slots(), base, ports);
        let binding = |var: Var| &ports[var.index()];
        let mut sides = [const { Vec::new() }; 3];
        for row in 0..library.units[id].rows.len() {
            for (side, terms) in sides.iter_mut().zip(library.units[id].rows.get(row)) {
                self.sum.substitute(&mut library.coeffs, terms, binding).clone_into(side);
            }
            let owner = library.owners.join(owner, library.units[id].rows.owners[row]);
            self.add_row(library, sides.each_ref().map(Vec::as_slice), owner);
        }
        let unit = &library.units[id];
        self.children.extend(unit.children.iter().map(|child| Placement {
            unit: child.unit,
            base: base.offset(child.base),
            owner: library.owners.join(owner, child.owner),
            bindings: self.bindings.len() + child.bindings,
        }));
        for terms in unit.bindings.iter() {
            self.bindings.push(self.sum.substitute(&mut library.coeffs, terms, binding));
        }
    }

    /// Replaces a child by a version that knows which of its ports are constant.
    pub fn specialise_child(
        &mut self,
        library: &mut Library,
        child: usize,
        constants: Constants,
    ) -> Result<(), Unsatisfiable> {
        let Placement { unit, base, bindings: first, .. } = self.children[child];
        let specialised = library.specialise(unit, constants)?;
        let ports = (0..library.units[unit].ports.len()).map(|port| &self.bindings[first + port]);
        self.recorder.record(|| Entry::Unit { unit: specialised, base, ports: owned(ports) });
        self.children[child].unit = specialised;
        let [old, new] = [unit, specialised].map(|id| library.units[id].size.added_terms);
        self.added_terms = self.added_terms.saturating_add(new.saturating_sub(old));
        let bindings = std::mem::take(&mut self.bindings);
        self.add_pending(library, specialised, |var| &bindings[first + var.index()]);
        self.bindings = bindings;
        Ok(())
    }

    pub fn simplify(&mut self, library: &mut Library) -> Result<(), Unsatisfiable> {
        if library.level == OptLevel::O0 {
            return Ok(());
        }
        for _ in 0..MAX_ROUNDS {
            self.propagate_constants(library)?;
            let revealed = self.eliminate(library)?;
            if !(revealed || library.is_refining && self.share_products(&mut library.coeffs)) {
                break;
            }
        }
        Ok(())
    }

    /// How many terms mention each variable, counting those in children.
    pub fn count_uses(&self, library: &Library) -> SecondaryMap<Var, u32> {
        let mut uses = SecondaryMap::<Var, u32>::with_capacity(self.vars.len());
        let mut count = |terms: &[Term], times| {
            terms.iter().for_each(|term| uses[term.var] = uses[term.var].saturating_add(times));
        };
        count(self.products.sides.terms(), 1);
        count(self.linear.terms(), 1);
        self.for_each_binding(library, |binding, port| count(binding, port.uses));
        uses
    }

    pub fn for_each_binding(&self, library: &Library, mut visit: impl FnMut(&[Term], Port)) {
        for child in &self.children {
            for (position, &port) in library.units[child.unit].ports.iter().enumerate() {
                visit(&self.bindings[child.bindings + position], port);
            }
        }
    }

    /// States the linear rows that are not left pending for a parent, which can take only those
    /// over variables that `may_expose` allows. Returns the variables to keep.
    pub fn settle(
        &mut self,
        library: &Library,
        may_expose: impl Fn(Var) -> bool,
    ) -> SecondaryMap<Var, bool> {
        let exposed = self.exposed();
        for row in std::mem::take(&mut self.linear).iter() {
            if row.iter().all(|term| may_expose(term.var))
                && library.eliminates(row)
                && self.suits_parent(row, &exposed)
            {
                self.linear.push(row);
            } else {
                self.products.push([&[], &[], row], Owner::ITSELF);
            }
        }
        let mut kept = SecondaryMap::with_default(library.level == OptLevel::O0);
        let mut bindings = Table::default();
        // A port that no row uses keeps no wire alive.
        self.for_each_binding(library, |binding, port| {
            bindings.push(if port.uses > 0 { binding } else { &[] });
        });
        self.bindings = bindings;
        let tables = [&self.products.sides, &self.linear, &self.outputs, &self.bindings];
        let mentioned = tables.into_iter().flat_map(Table::terms).map(|term| term.var);
        self.vars.keys().take(self.pinned).chain(mentioned).for_each(|var| kept[var] = true);
        kept
    }

    /// Numbers the variables that [`Self::settle`] kept, ports first.
    pub fn finish(
        mut self,
        library: &mut Library,
        kept: &SecondaryMap<Var, bool>,
        slot_of: impl Fn(Origin) -> Slot,
    ) -> UnitId {
        let bound_ports =
            self.vars.values().take_while(|origin| matches!(origin, Origin::Bound)).count();
        let mut is_port = SecondaryMap::<Var, bool>::new();
        let exposed = self.linear.terms().iter().chain(self.outputs.terms()).map(|term| term.var);
        self.vars.keys().take(bound_ports).chain(exposed).for_each(|var| is_port[var] = true);

        let mut order: Vec<Var> = self.vars.keys().filter(|&var| is_port[var]).collect();
        // Pending rows become the parent's, which counts them itself.
        let pending = std::mem::take(&mut self.linear);
        let uses = self.count_uses(library);
        self.linear = pending;
        let size = self.size(library, &uses, |var| is_port[var]);
        let ports = self.describe_ports(library, &order, &is_port, uses);
        order.extend(self.vars.keys().filter(|&var| kept[var] && !is_port[var]));
        // In slot order, rows come out sorted by wire without further work.
        let mut slots: Vec<(Slot, Var)> =
            order[bound_ports..].iter().map(|&var| (slot_of(self.vars[var]), var)).collect();
        slots[ports.len() - bound_ports..].sort_unstable();

        let mut renamed = SecondaryMap::with_default(Var::ONE);
        let numbered = order[..bound_ports].iter().chain(slots.iter().map(|entry| &entry.1));
        numbered.enumerate().for_each(|(position, &var)| renamed[var] = Var::new(position));
        for table in
            [&mut self.products.sides, &mut self.linear, &mut self.outputs, &mut self.bindings]
        {
            table.rename(|var| renamed[var]);
        }

        if let (Some(journals), Some(mut journal)) = (&mut library.journals, self.recorder.0) {
            for (var, &origin) in &self.vars {
                if let Origin::Own(node) = origin {
                    journal.nodes.push((node, vec![var.into()]));
                }
                let has_slot =
                    matches!((origin, kept[var]), (Origin::Below(_), _) | (Origin::Own(_), true));
                journal.slots.push(has_slot.then(|| slot_of(origin)));
            }
            journals[library.units.next_key()] = journal;
        }

        let place = |child: &Placement<Place>| Placement {
            unit: child.unit,
            base: slot_of(Origin::Below(child.base)),
            owner: child.owner,
            bindings: child.bindings,
        };
        let unit = Unit {
            pinned: self.pinned.max(ports.len()),
            ports,
            size,
            bound_ports,
            slots: slots.into_iter().map(|entry| entry.0).collect(),
            total_rows: library
                .total_rows(&self.products, self.children.iter().map(|child| child.unit)),
            children: self.children.iter().map(place).collect(),
            rows: self.products,
            pending: self.linear,
            outputs: self.outputs,
            bindings: self.bindings,
        };
        library.units.push(unit)
    }

    /// Simplifies and finishes a draft whose variables all come from a unit, with the same ports.
    pub fn replace(mut self, library: &mut Library, old: UnitId) -> Result<UnitId, Unsatisfiable> {
        self.simplify(library)?;
        // Main's only port is the constant, and it has no parent to leave a row to.
        let ports = library.units[old].ports.len();
        let kept = self.settle(library, |var| var.index() < ports && ports > 1);
        let new = self.finish(library, &kept, |origin| match origin {
            Origin::Below(place) => place.slot,
            _ => unreachable!("every variable with a slot comes from the unit"),
        });
        library.inputs[new] = library.inputs[old].clone();
        Ok(new)
    }

    fn describe_ports(
        &self,
        library: &Library,
        ports: &[Var],
        is_port: &SecondaryMap<Var, bool>,
        mut uses: SecondaryMap<Var, u32>,
    ) -> Vec<Port> {
        // Specialising turns other ports into multiples of the constant, so it must stay bound.
        uses[Var::ONE] = uses[Var::ONE].max(1);

        let mut sensitive = SecondaryMap::<Var, bool>::new();
        let mut watch = |terms: &[Term]| {
            if terms.iter().all(|term| is_port[term.var]) {
                variables(terms).iter().for_each(|term| sensitive[term.var] = true);
            }
        };
        self.products.iter().flat_map(|[a, b, _]| [a, b]).for_each(&mut watch);
        self.for_each_binding(library, |binding, port| {
            if port.sensitive {
                watch(binding)
            }
        });
        ports.iter().map(|&var| Port { uses: uses[var], sensitive: sensitive[var] }).collect()
    }
}

impl Library {
    /// A unit with the same ports, simplified for some of them being constant. Its pending rows are
    /// only those that this reveals.
    fn specialise(&mut self, id: UnitId, constants: Constants) -> Result<UnitId, Unsatisfiable> {
        let key = (id, constants);
        if let Some(&known) = self.specialised.get(&key) {
            return Ok(known);
        }
        let (mut draft, mut ports) = (Draft::new(self), Table::default());
        ports.push(&[Var::ONE.into()]);
        let mut constants = key.1.iter().peekable();
        for _ in 1..self.units[id].ports.len() {
            let var = draft.pin(Origin::Bound);
            match constants.next_if(|constant| constant.0 == var) {
                Some((_, Coeff::ZERO)) => ports.push(&[]),
                Some(&(_, coeff)) => ports.push(&[Term { var: Var::ONE, coeff }]),
                None => ports.push(&[var.into()]),
            };
        }
        draft.added_terms = self.units[id].size.added_terms;
        draft.absorb(self, id, Place::ITSELF, Owner::ITSELF, &mut ports);
        let specialised = draft.replace(self, id)?;
        self.specialised.insert(key, specialised);
        Ok(specialised)
    }
}
