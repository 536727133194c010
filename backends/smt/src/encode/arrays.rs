//! The arrays that witness code indexes by signals. They hold 0 from their length on.

use llzk_dialects::smt;
use llzk_facts::range::Range;
use llzk_ir::{OpView, SmtSort, TypeKind, Value};

use super::integers::{Bool, Int, Integers, int_type};

#[derive(Clone)]
pub struct Array {
    value: Value,
    len: u32,
    elements: Range,
}

impl Array {
    /// An array that starts with `items`, and goes on with zeros.
    pub fn pack(ints: &mut Integers<'_>, len: u32, items: &[Int]) -> Self {
        let (int, zero) = (int_type(ints.at.ir), ints.value(&Int::constant(0)));
        let ty = ints.at.ir.ty(TypeKind::Smt(SmtSort::Array { domain: int, range: int }));
        let value = smt::Broadcast::build(&mut ints.at, zero, ty).result(ints.at.ir);
        Self { value, len, elements: Range::new(0, 0) }.write(ints, &Int::constant(0), items)
    }

    pub fn read(&self, ints: &mut Integers<'_>, position: &Int) -> Int {
        let position = ints.value(position);
        Int::new(ints.at.apply(smt::Select::def(), &[self.value, position]), self.elements.clone())
    }

    pub fn read_all(&self, ints: &mut Integers<'_>) -> Vec<Int> {
        self.read_from(ints, &Int::constant(0), self.len)
    }

    /// Zeros, unless all of them are within the array.
    pub fn read_from(&self, ints: &mut Integers<'_>, start: &Int, count: u32) -> Vec<Int> {
        let fits = self.fits(ints, start, count as usize);
        let read = |offset| {
            let position = ints.add(start, &Int::constant(offset));
            let item = self.read(ints, &position);
            ints.choose(fits, &item, &Int::constant(0))
        };
        (0..count).map(read).collect()
    }

    /// The array with `items` from `start` on, if they fit.
    pub fn write(&self, ints: &mut Integers<'_>, start: &Int, items: &[Int]) -> Self {
        let mut written = self.clone();
        for (offset, item) in items.iter().enumerate() {
            let position = ints.add(start, &Int::constant(offset));
            let operands = [written.value, ints.value(&position), ints.value(item)];
            written.value = ints.at.apply(smt::Store::def(), &operands);
            written.elements = written.elements.hull(item.range.clone());
        }
        let fits = self.fits(ints, start, items.len());
        Self::choose(ints, fits, &written, self)
    }

    pub fn choose(
        ints: &mut Integers<'_>,
        condition: Bool,
        if_true: &Self,
        if_false: &Self,
    ) -> Self {
        match condition {
            Bool::Known(truth) => if truth { if_true } else { if_false }.clone(),
            Bool::Open(condition) => Self {
                value: ints.at.apply(smt::Ite::def(), &[condition, if_true.value, if_false.value]),
                len: if_true.len,
                elements: if_true.elements.clone().hull(if_false.elements.clone()),
            },
        }
    }

    fn fits(&self, ints: &mut Integers<'_>, start: &Int, count: usize) -> Bool {
        ints.less(start, &Int::constant(i64::from(self.len) - count as i64 + 1))
    }
}
