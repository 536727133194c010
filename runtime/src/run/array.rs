//! Arrays, which are values: copies share their cells until one is written.
//!
//! Witness code declares arrays for the largest case, such as 200 limbs, and uses the first few. So
//! only the cells up to the last written one exist, and the others are neither cleared nor copied.

use std::rc::Rc;

use llzk_field::Felt;

#[derive(Clone, Default)]
pub struct Array {
    len: u32,
    cells: Option<Rc<Vec<Felt>>>,
}

/// How many cells an operation made or copied, which counts against the limit on steps.
#[must_use]
pub struct Touched(pub usize);

impl Array {
    pub fn new(len: u32, cells: Vec<Felt>) -> Self {
        Self { len, cells: (!cells.is_empty()).then(|| Rc::new(cells)) }
    }

    #[inline]
    pub fn cells(&self) -> &[Felt] {
        self.cells.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub fn read(&self, position: Felt) -> Felt {
        position.to_usize().and_then(|at| self.cells().get(at)).copied().unwrap_or_default()
    }

    #[inline]
    pub fn write(&mut self, position: Felt, value: Felt) -> Touched {
        let Some(at) = self.start_of(position, 1) else { return Touched(0) };
        if let Some(cell) = self.cells.as_mut().and_then(Rc::get_mut).and_then(|it| it.get_mut(at))
        {
            *cell = value;
            return Touched(0);
        }
        self.overwrite(at, &[value], 1)
    }

    pub fn slice(&self, position: Felt, len: u32) -> Self {
        let rest = self.start_of(position, len).and_then(|at| self.cells().get(at..));
        let cells = rest.map_or(&[][..], |rest| &rest[..rest.len().min(len as usize)]);
        // A short row in the middle of an array is followed by the zeros of its unused cells.
        let used = cells.iter().rposition(|cell| !cell.is_zero()).map_or(0, |last| last + 1);
        Self::new(len, cells[..used].to_vec())
    }

    pub fn splice(&mut self, position: Felt, part: &Self) -> Touched {
        let Some(at) = self.start_of(position, part.len) else { return Touched(0) };
        self.overwrite(at, part.cells(), part.len as usize)
    }

    /// `position`, if `len` cells from there on are inside the array.
    #[inline]
    fn start_of(&self, position: Felt, len: u32) -> Option<usize> {
        let last = self.len.checked_sub(len)?;
        position.to_usize().filter(|&at| at <= last as usize)
    }

    /// Replaces `len` cells from `at` on by `new` and then zeros.
    #[inline(never)]
    fn overwrite(&mut self, at: usize, new: &[Felt], len: usize) -> Touched {
        let shared = self.cells.get_or_insert_default();
        let copied = if Rc::strong_count(shared) > 1 { shared.len() } else { 0 };
        let (cells, end) = (Rc::make_mut(shared), at + new.len());
        let before = cells.len();
        if !new.is_empty() {
            cells.resize(before.max(end), Felt::ZERO);
            cells[at..end].copy_from_slice(new);
        }
        let cleared = end.min(before)..(at + len).min(before);
        cells[cleared.clone()].fill(Felt::ZERO);
        Touched(copied + cells.len() - before + new.len() + cleared.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn felt(number: u64) -> Felt {
        number.into()
    }

    fn all(array: &Array) -> Vec<u64> {
        (0..array.len.into()).map(|at| array.read(felt(at)).low_word()).collect()
    }

    #[test]
    fn a_write_reaches_one_copy_and_nothing_past_the_end() {
        let original = Array::new(4, vec![felt(7)]);
        let mut copy = original.clone();
        let _ = (copy.write(felt(2), felt(9)), copy.write(felt(4), felt(1)));
        assert_eq!((all(&original), all(&copy)), (vec![7, 0, 0, 0], vec![7, 0, 9, 0]));
        assert_eq!(copy.cells().len(), 3);
    }

    #[test]
    fn a_splice_also_writes_the_zeros_that_its_part_does_not_hold() {
        let mut array = Array::new(6, (1..6).map(felt).collect());
        let _ = array.splice(felt(1), &Array::new(3, vec![felt(9)]));
        let _ = array.splice(felt(4), &Array::new(3, vec![felt(8)]));
        assert_eq!(all(&array), [1, 9, 0, 0, 5, 0]);
        assert_eq!(all(&array.slice(felt(3), 3)), [0, 5, 0]);
    }
}
