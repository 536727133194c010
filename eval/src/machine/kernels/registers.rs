//! Giving values their registers, and moving them.

use llzk_dialects::scalar::{ScalarOp, Sort};
use llzk_ir::field::Felt;

use super::{Compiler, Place, Places, Pure};
use crate::code::Reg;
use crate::kernel::{Binary, Op, Register, Scalar};
use crate::types::{Ty, TyId};
use crate::value::Value;

impl Compiler<'_, '_> {
    pub(super) fn binary(&mut self, op: ScalarOp, a: Scalar, b: Scalar) -> Option<Scalar> {
        self.pure(Pure::Binary(op, a, b), |dst| Op::binary(op, Binary { dst, a, b }))
    }

    pub(super) fn select(&mut self, condition: Scalar, values: &[Place]) -> Option<Place> {
        let [Place(Register::Scalar(a), ty), Place(Register::Scalar(b), _)] = *values else {
            let chosen =
                self.branch(condition, |_, taken| Some(vec![values[usize::from(!taken)]]))?;
            return Some(chosen[0]);
        };
        let choices = [a, b];
        let select = |dst| Op::Select { dst, condition, choices };
        Some(Place(Register::Scalar(self.pure(Pure::Select(condition, choices), select)?), ty))
    }

    fn pure(&mut self, key: Pure, op: impl FnOnce(Scalar) -> Op) -> Option<Scalar> {
        if let Some(&known) = self.locals.computed.get(&key) {
            return Some(known);
        }
        let dst = self.kernel.scalars.push(Felt::ZERO);
        self.locals.computed.insert(key, dst);
        self.emit(op(dst)).map(|()| dst)
    }

    /// Moves all the values at once.
    pub(super) fn assign(&mut self, targets: &[Place], values: Places) -> Option<()> {
        (targets.len() == values.len()).then_some(())?;
        let mut moves = Vec::new();
        for (position, (&target, value)) in targets.iter().zip(values).enumerate() {
            if target != value {
                moves.push((target, self.apart_from(&targets[..position], value)?));
            }
        }
        moves.into_iter().try_for_each(|(target, value)| self.put(target, value))
    }

    /// The value in a register that is none of `others`.
    pub(super) fn apart_from(&mut self, others: &[Place], value: Place) -> Option<Place> {
        self.weight += others.len() as u64 / 16;
        if others.iter().any(|other| other.0 == value.0) { self.moved(value) } else { Some(value) }
    }

    pub(super) fn moved(&mut self, value: Place) -> Option<Place> {
        let target = self.fresh(value.1)?;
        self.put(target, value).map(|()| target)
    }

    fn put(&mut self, target: Place, value: Place) -> Option<()> {
        self.emit(match (target.0, value.0) {
            _ if target.1 != value.1 => return None,
            (Register::Scalar(dst), Register::Scalar(src)) => Op::Move { dst, src },
            (Register::Array(dst), Register::Array(src)) => Op::Share { dst, src },
            _ => return None,
        })
    }

    pub(super) fn fresh(&mut self, ty: TyId) -> Option<Place> {
        let (mut size, mut inner) = (1u32, ty);
        while !matches!(self.machine.types[inner], Ty::Scalar(_)) {
            let (len, element) = self.dimension(inner)?;
            (size, inner) = (size.checked_mul(len)?, element);
        }
        self.weight += u64::from(size);
        let register = match inner == ty {
            true => Register::Scalar(self.kernel.scalars.push(Felt::ZERO)),
            false => Register::Array(self.kernel.sizes.push(size)),
        };
        Some(Place(register, ty))
    }

    pub(super) fn fresh_like(&mut self, models: &[Place]) -> Option<Places> {
        models.iter().map(|model| self.fresh(model.1)).collect()
    }

    /// The length and the element type of an array that is not empty.
    pub(super) fn dimension(&self, ty: TyId) -> Option<(u32, TyId)> {
        let Ty::Array(_, element) = self.machine.types[ty] else { return None };
        let len = self.machine.length(ty).ok().filter(|&len| len > 0)?;
        Some((len.try_into().ok()?, element))
    }

    pub(super) fn constant(&mut self, value: Felt) -> Scalar {
        *self.constants.entry(value).or_insert_with(|| self.kernel.scalars.push(value))
    }

    pub(super) fn value_of(&self, scalar: Scalar) -> Option<Felt> {
        Some(self.kernel.scalars[scalar]).filter(|value| self.constants.get(value) == Some(&scalar))
    }

    pub(super) fn known(&mut self, value: &Value) -> Option<Place> {
        let scalar = self.constant(value.as_known()?);
        Some(self.typed(scalar, value.sort()?))
    }

    pub(super) fn typed(&mut self, scalar: Scalar, sort: Sort) -> Place {
        Place(Register::Scalar(scalar), self.machine.types.intern(Ty::Scalar(sort)))
    }

    pub(super) fn scalar(&self, reg: Reg) -> Option<Scalar> {
        match self.locals.places[reg]?.0 {
            Register::Scalar(scalar) => Some(scalar),
            Register::Array(_) => None,
        }
    }

    pub(super) fn places(&self, regs: &[Reg]) -> Option<Places> {
        regs.iter().map(|&reg| self.locals.places[reg]).collect()
    }

    pub(super) fn bind(
        &mut self,
        regs: impl ExactSizeIterator<Item = Reg>,
        places: Places,
    ) -> Option<()> {
        (regs.len() == places.len()).then_some(())?;
        regs.zip(places).for_each(|(reg, place)| self.locals.places[reg] = Some(place));
        Some(())
    }
}
