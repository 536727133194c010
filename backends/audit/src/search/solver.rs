//! Solving a stage's rows forward. Where they stop forcing a value, the witness code chooses.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_eval::NodeId;
use llzk_facts::algebra::Binary;
use llzk_facts::region::FrameId;
use llzk_ir::BigUint;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Term, Var};
use llzk_rows::rows::Sides;
use rustc_hash::FxHashMap;

use super::player::{Arg, Change, Cheat, Play, Player, Solution};
use super::stage::{CallId, Spelling, Stage, Step};
use super::symbolic::{self, allowed_values};

/// The last open wire of a row can be on all three sides.
const FEW: u32 = 3;
/// The clock is not read after a call to fewer rows than this.
const QUICK_CALL: u64 = 1000;
/// How many wires are followed to find the roots that a changed one, or an open argument, may take.
const LOOKAHEAD: usize = 200;

/// A method that gives `None` has met a row that fails, or the deadline.
pub struct Solver<'s, 'a> {
    pub player: &'s mut Player<'a>,
    pub stage: &'s Stage<'a>,
    pub args: &'s [Arg],
    pub cheat: &'s Cheat,
    earlier: Option<&'s Solution>,
    field: Field,
    has_open_args: bool,
    pub values: Vec<Option<Felt>>,
    /// For each row, how many of its terms have no value.
    open_terms: Vec<u32>,
    is_done: Vec<bool>,
    queue: Vec<usize>,
    open_needs: Vec<u32>,
    ready: Vec<CallId>,
    calls: SecondaryMap<CallId, Option<Rc<Play>>>,
    choices: EntitySet<Var>,
    pub computed: FxHashMap<(FrameId, NodeId), Option<Felt>>,
    pub own_values: FxHashMap<FrameId, FxHashMap<NodeId, Felt>>,
}

impl<'s, 'a> Solver<'s, 'a> {
    pub fn new(
        player: &'s mut Player<'a>,
        stage: &'s Stage<'a>,
        args: &'s [Arg],
        cheat: &'s Cheat,
        earlier: Option<&'s Play>,
    ) -> Self {
        let (field, mut values) = (player.coeffs.field, vec![None; stage.region.vars]);
        values[Var::ONE.index()] = Some(Felt::ONE);
        Self {
            player,
            stage,
            args,
            cheat,
            earlier: earlier.and_then(|play| play.solution.as_ref()),
            field,
            has_open_args: args.iter().any(|arg| arg.is_open),
            values,
            open_terms: stage.lengths.clone(),
            is_done: vec![false; stage.lengths.len()],
            queue: (0..stage.lengths.len())
                .rev()
                .filter(|&row| stage.lengths[row] <= FEW)
                .collect(),
            open_needs: stage.needs.clone(),
            ready: Vec::new(),
            calls: SecondaryMap::new(),
            choices: EntitySet::new(),
            computed: FxHashMap::default(),
            own_values: FxHashMap::default(),
        }
    }

    pub fn solve(mut self) -> Option<Play> {
        let Self { stage, cheat, args, .. } = self;
        for (&var, arg) in stage.args.iter().zip(args).filter(|it| !it.1.is_open) {
            self.settle(var, arg.value)?;
        }
        for &(var, change) in &cheat.changes {
            if let Change::To(value) = change {
                self.settle(var, value)?;
            }
        }
        self.propagate()?;
        // Only the choice of the arguments can make a combination 0.
        let first =
            stage.args.iter().filter(|_| !cheat.zeros.is_empty()).map(|&var| Step::Choose(var));
        for (count, step) in first.chain(stage.steps.iter().copied()).enumerate() {
            match step {
                Step::Choose(var) if self.values[var.index()].is_some() => continue,
                Step::Choose(var) => self.choose(var),
                Step::Call(call) => self.call(call)?,
            }
            (count % 64 != 0 || !self.player.setting.deadline.has_passed()).then_some(())?;
            self.propagate()?;
        }
        let values: Vec<Felt> = self.values.into_iter().collect::<Option<_>>()?;
        let read = |vars: &[Var]| vars.iter().map(|var| values[var.index()]).collect();
        let calls =
            stage.calls.keys().map(|call| self.calls[call].take()).collect::<Option<_>>()?;
        let (args, results) = (read(&stage.args), read(&stage.outputs));
        Some(Play {
            args,
            results,
            solution: Some(Solution { values, calls, choices: self.choices }),
        })
    }

    fn choose(&mut self, var: Var) {
        let change = self.cheat.changes.last().filter(|it| it.0 == var).map(|it| it.1);
        let is_suspect = self.stage.suspects.contains(var);
        if is_suspect
            && !self.cheat.changes.is_empty()
            && let Some(value) = symbolic::forced_value(self, var)
        {
            return self.assign(var, value);
        }
        self.choices.extend(is_suspect.then_some(var));
        if change != Some(Change::OtherRoot) && self.decompose(var, change == Some(Change::Wrapped))
        {
            return;
        }
        let usual = self.suggestion(var);
        let usual = self.field.reduce(usual);
        let looks_far = change.is_some() || !self.cheat.zeros.is_empty();
        let lookahead = if looks_far { LOOKAHEAD } else { 0 };
        let allowed =
            (looks_far || is_suspect).then(|| allowed_values(self, var, lookahead)).flatten();
        let allowed = allowed.unwrap_or_default();
        let wanted =
            allowed.iter().find(|&&value| (value != usual) == (change == Some(Change::OtherRoot)));
        self.assign(var, *wanted.or(allowed.first()).unwrap_or(&usual));
    }

    fn call(&mut self, call: CallId) -> Option<()> {
        if self.calls[call].is_some() {
            return Some(());
        }
        let (stage, setting) = (self.stage, self.player.setting);
        let (frame, id) = (stage.calls[call], stage.callee(call));
        let values = self.args_of(frame);
        let meaning = |port: usize| stage.region.meaning(frame, Var::new(1 + port));
        let is_open = |port| self.has_open_args && self.open(meaning(port)).next().is_some();
        let args = Vec::from_iter(
            values.iter().zip(0..).map(|(&value, port)| Arg { value, is_open: is_open(port) }),
        );
        let earlier = self.earlier.map(|solution| &solution.calls[call]);
        let play = match (&self.cheat.below, earlier) {
            (Some((cheated, cheat)), _) if *cheated == call => {
                Rc::new(self.player.solve(id, &args, cheat, earlier.map(|it| &**it))?)
            }
            (_, Some(earlier)) if earlier.args == values => Rc::clone(earlier),
            _ => Rc::new(self.player.honestly(id, values).ok().or_else(|| {
                let may_differ =
                    setting.is_doubtful.contains(id) || args.iter().any(|arg| arg.is_open);
                may_differ.then(|| self.player.solve(id, &args, &Cheat::default(), None))?
            })?),
        };
        self.calls[call] = Some(Rc::clone(&play));
        let unit = &setting.system.library.units[stage.region.frames[frame].unit];
        let outputs = unit.outputs.iter().map(|output| output[0].var).zip(&play.results);
        for (port, &value) in (1..).map(Var::new).zip(&play.args).chain(outputs) {
            match stage.region.var(frame, port) {
                Some(var) => self.settle(var, value)?,
                None => {
                    let constant = stage.region.meaning(frame, port);
                    (constant.is_empty() || self.known_part(constant) == value).then_some(())?
                }
            }
        }
        (unit.total_rows < QUICK_CALL || !setting.deadline.has_passed()).then_some(())
    }

    fn settle(&mut self, var: Var, value: Felt) -> Option<()> {
        match self.values[var.index()] {
            None => self.assign(var, value),
            Some(old) => (old == value).then_some(())?,
        }
        Some(())
    }

    fn assign(&mut self, var: Var, value: Felt) {
        self.values[var.index()] = Some(value);
        for row in self.stage.occurrences.of_var(var) {
            self.open_terms[row] -= 1;
            if self.open_terms[row] <= FEW && !self.is_done[row] {
                self.queue.push(row);
            }
        }
        for call in self.stage.needed_by.of_var(var) {
            self.open_needs[call] -= 1;
            self.ready.extend((self.open_needs[call] == 0).then(|| CallId::new(call)));
        }
    }

    /// Calls run as soon as they can, so that rows may force what a stale hint would get wrong.
    fn propagate(&mut self) -> Option<()> {
        loop {
            while let Some(row) = self.queue.pop() {
                if !self.is_done[row] {
                    self.is_done[row] = self.solve_row(self.stage.region.rows.get(row))?;
                }
            }
            self.cheat
                .zeros
                .iter()
                .try_for_each(|zero| self.solve_row([&[], &[], zero]).map(drop))?;
            match self.ready.pop() {
                Some(call) => self.call(call)?,
                None if self.queue.is_empty() => return Some(()),
                None => {}
            }
        }
    }

    /// The sum of a side's terms that have values.
    pub fn known_part(&self, side: &[Term]) -> Felt {
        let known = side.iter().filter_map(|term| {
            Some(self.field.mul(self.player.coeffs[term.coeff], self.values[term.var.index()]?))
        });
        known.fold(Felt::ZERO, |sum, term| self.field.add(sum, term))
    }

    pub fn open<'t>(&self, side: &'t [Term]) -> impl Iterator<Item = &'t Term> {
        side.iter().filter(|term| self.values[term.var.index()].is_none())
    }

    /// Gives a row's one open wire its value, if it has just one. Says whether the row now holds.
    fn solve_row(&mut self, [a, b, c]: Sides<'_>) -> Option<bool> {
        let is_zero = |side| self.open(side).next().is_none() && self.known_part(side).is_zero();
        let is_open = self.open(a).chain(self.open(b)).next().is_some();
        let sides = if is_open && (is_zero(a) || is_zero(b)) { [&[], &[], c] } else { [a, b, c] };
        let mut open = sides.into_iter().flat_map(|side| self.open(side)).map(|term| term.var);
        let wire = open.next();
        if open.any(|other| Some(other) != wire) {
            return Some(false);
        }
        drop(open);
        let field = &self.field;
        let slope =
            |side| self.open(side).next().map_or(Felt::ZERO, |term| self.player.coeffs[term.coeff]);
        let [da, db, dc] = sides.map(slope);
        if !da.is_zero() && !db.is_zero() {
            return Some(false);
        }
        let [a, b, c] = sides.map(|side| self.known_part(side));
        let (constant, linear) = (
            field.sub(field.mul(a, b), c),
            field.sub(field.add(field.mul(a, db), field.mul(b, da)), dc),
        );
        match wire {
            Some(wire) if linear == Felt::ONE => self.assign(wire, field.neg(constant)),
            Some(wire) if field.neg(linear) == Felt::ONE => self.assign(wire, constant),
            Some(wire) if !linear.is_zero() => {
                self.assign(wire, field.neg(field.div(constant, linear)))
            }
            _ => constant.is_zero().then_some(())?,
        }
        Some(true)
    }

    /// Assigns all the bits of a binary sum that `wire` is in, if the rest of it is known. With
    /// `wraps`, they spell the value plus p where that fits.
    fn decompose(&mut self, wire: Var, wraps: bool) -> bool {
        let (stage, field) = (self.stage, self.field);
        for row in stage.occurrences.of_var(wire).filter(|_| stage.bits.contains(wire)) {
            let [a, b, c] = stage.region.rows.get(row);
            let bits: Vec<Term> = self.open(c).copied().collect();
            if bits.len() <= 1
                || self.open(a).chain(self.open(b)).next().is_some()
                || !bits.iter().all(|term| stage.bits.contains(term.var))
            {
                continue;
            }
            let mut sums = stage.sums.borrow_mut();
            if sums.get(&row).is_none_or(|known| known.bits != bits) {
                sums.insert(row, Spelling { binary: Binary::of(&self.player.coeffs, &bits), bits });
            }
            let Spelling { bits, binary: Some(binary) } = &sums[&row] else { continue };
            let total =
                field.sub(field.mul(self.known_part(a), self.known_part(b)), self.known_part(c));
            let (plain, mask) = (BigUint::from(field.div(total, binary.scale)), binary.mask());
            let wrapped = &plain + BigUint::from(field.prime());
            let number = if wraps && &wrapped & &mask == wrapped { wrapped } else { plain };
            for (term, &exponent) in bits.iter().zip(&binary.exponents) {
                self.assign(term.var, number.bit(exponent as u64).into());
            }
            return true;
        }
        false
    }
}
