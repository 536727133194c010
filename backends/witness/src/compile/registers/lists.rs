//! Keeping one copy of each list that is still used. With packed registers, unrolled code repeats its
//! lists.

use std::hash::Hash;

use llzk_runtime::schema::{Access, Call, List, Operand, Procedure, Product, Term, Visitor};
use rustc_hash::FxHashMap;

struct Pool<'a, T> {
    old: &'a [T],
    kept: Vec<T>,
    lists: FxHashMap<&'a [T], List<T>>,
}

impl<'a, T: Copy + Eq + Hash> Pool<'a, T> {
    fn new(old: &'a [T]) -> Self {
        Self { old, kept: Vec::new(), lists: FxHashMap::default() }
    }

    fn keep(&mut self, list: &mut List<T>) {
        let items = &self.old[list.range()];
        *list = *self
            .lists
            .entry(items)
            .or_insert_with(|| List::append(&mut self.kept, items.iter().copied()));
    }
}

struct Pools<'a> {
    operands: Pool<'a, Operand>,
    terms: Pool<'a, Term>,
    products: Pool<'a, Product>,
}

impl Visitor for Pools<'_> {
    fn register(&mut self, operand: Operand, _: Access) -> Operand {
        operand
    }

    fn operands(&mut self, list: &mut List<Operand>, _: Access) {
        self.operands.keep(list);
    }

    fn terms(&mut self, list: &mut List<Term>) {
        self.terms.keep(list);
    }

    fn products(&mut self, list: &mut List<Product>) {
        self.products.keep(list);
    }

    fn calls(&mut self, _: &mut List<Call>) {}
}

pub fn share(Procedure { inputs, outputs, code, lists, .. }: &mut Procedure) {
    let (operands, terms) = (Pool::new(&lists.operands), Pool::new(&lists.terms));
    let mut pools = Pools { operands, terms, products: Pool::new(&lists.products) };
    let of_calls = lists.calls.iter_mut().flat_map(|call| [&mut call.args, &mut call.results]);
    [inputs, outputs].into_iter().chain(of_calls).for_each(|list| pools.operands.keep(list));
    code.iter_mut().for_each(|instr| instr.visit(&mut pools));
    (lists.operands, lists.terms, lists.products) =
        (pools.operands.kept, pools.terms.kept, pools.products.kept);
}
