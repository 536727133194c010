//! Making, reading and writing arrays.

use llzk_ir::field::Felt;

use super::{Compiler, Place};
use crate::code::Reg;
use crate::kernel::{Array, Op, Register, Scalar};
use crate::types::TyId;

/// The machine copies an array of any size in constant time, and a kernel does not.
const MOST_COPIED: u32 = 1 << 10;

impl Compiler<'_, '_> {
    /// The array, which of its parts the indices name, and the type of that part.
    pub(super) fn locate(&mut self, array: Reg, indices: &[Reg]) -> Option<(Array, Scalar, TyId)> {
        let Place(Register::Array(array), mut ty) = self.locals.places[array]? else { return None };
        let mut position = self.constant(Felt::ZERO);
        for &index in indices {
            let (index, (len, element)) = (self.scalar(index)?, self.dimension(ty)?);
            ty = element;
            // With one index, the access itself checks the only bound.
            if indices.len() == 1 {
                position = index;
            } else {
                let dst = self.kernel.scalars.push(Felt::ZERO);
                self.emit(Op::Descend { dst, outer: position, index, len })?;
                position = dst;
            }
        }
        Some((array, position, ty))
    }

    pub(super) fn read(&mut self, array: Array, position: Scalar, ty: TyId) -> Option<Place> {
        let place = self.fresh(ty)?;
        self.emit(match place.0 {
            Register::Scalar(dst) => Op::Read { dst, array, position },
            Register::Array(dst) => Op::Extract { dst: self.short(dst)?, array, part: position },
        })?;
        Some(place)
    }

    pub(super) fn write(&mut self, array: Array, position: Scalar, value: Place) -> Option<()> {
        self.emit(match value.0 {
            Register::Scalar(src) => Op::Write { array, position, src },
            Register::Array(src) => Op::Insert { array, part: position, src: self.short(src)? },
        })
    }

    /// The array, if it is short enough to copy.
    fn short(&self, array: Array) -> Option<Array> {
        (self.kernel.sizes[array] <= MOST_COPIED).then_some(array)
    }

    /// The value in a new register, and for an array in a new object.
    pub(super) fn copy(&mut self, place: Place) -> Option<Place> {
        match place.0 {
            Register::Scalar(_) => self.moved(place),
            Register::Array(array) => {
                let whole = self.constant(Felt::ZERO);
                self.read(array, whole, place.1)
            }
        }
    }

    pub(super) fn zeros(&mut self, ty: TyId) -> Option<Place> {
        let place = self.fresh(ty)?;
        if let Register::Array(dst) = place.0 {
            self.emit(Op::Zeros(self.short(dst)?))?;
        }
        Some(place)
    }

    pub(super) fn new_array(&mut self, ty: TyId, elements: &[Reg]) -> Option<Place> {
        let (place, zero) = (self.zeros(ty)?, self.constant(Felt::ZERO));
        let Register::Array(array) = place.0 else { return None };
        for (position, &element) in (0u64..).zip(elements) {
            let src = self.scalar(element)?;
            if src != zero {
                let position = self.constant(position.into());
                self.emit(Op::Write { array, position, src })?;
            }
        }
        (elements.len() == self.kernel.sizes[array] as usize).then_some(place)
    }
}
