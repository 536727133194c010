//! Ops, blocks, regions and values, and how they nest.

use std::sync::Arc;

use std::ops::Range;

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityList, ListPool, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::remarks::Remarks;
use crate::{
    Arity, Attr, AttrKind, Diagnostic, Interner, Name, OpDef, Path, Sources, Span, Subject, Type,
    TypeKind, ValueDef,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(u32);
entity_impl!(OpId, "op");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(u32);
entity_impl!(RegionId, "region");

/// An SSA value: an op's result or a block's argument.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "value");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueOrigin {
    Result(OpId),
    Argument(BlockId),
}

/// Everything needed to create an op.
#[derive(Clone, Copy)]
pub struct NewOp<'a> {
    pub def: &'static OpDef,
    pub span: Span,
    pub operands: &'a [Value],
    /// When the op has two variadic operand groups, the length of the first.
    pub first_variadic_len: u32,
    /// One entry for each declared property.
    pub properties: &'a [Option<Attr>],
    pub results: &'a [Type],
}

#[derive(Clone)]
struct OpData {
    def: &'static OpDef,
    span: Span,
    operands: EntityList<Value>,
    first_variadic_len: u32,
    results: EntityList<Value>,
    /// An absent property is the reserved id.
    properties: EntityList<Attr>,
    discardable: PackedOption<Attr>,
    regions: EntityList<RegionId>,
    successors: EntityList<BlockId>,
    block: PackedOption<BlockId>,
    previous: PackedOption<OpId>,
    next: PackedOption<OpId>,
}

#[derive(Clone)]
struct BlockData {
    region: RegionId,
    arguments: EntityList<Value>,
    first: PackedOption<OpId>,
    last: PackedOption<OpId>,
}

#[derive(Clone)]
struct RegionData {
    owner: OpId,
    blocks: EntityList<BlockId>,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    origin: ValueOrigin,
}

/// Owns the ops of any number of modules, with all that they refer to.
#[derive(Clone)]
pub struct Ir {
    pub sources: Sources,
    /// For each struct that a front end made.
    pub remarks: FxHashMap<OpId, Arc<Remarks>>,
    pub(crate) names: Interner<Name, Box<str>>,
    pub(crate) paths: Interner<Path, Box<[Name]>>,
    pub(crate) types: Interner<Type, TypeKind>,
    pub(crate) attrs: Interner<Attr, AttrKind>,
    /// The module that each include op stands for, or why it could not be loaded.
    pub(crate) included: FxHashMap<OpId, Result<OpId, Diagnostic>>,
    pub(crate) locations: FxHashMap<Subject, Attr>,
    ops: PrimaryMap<OpId, OpData>,
    blocks: PrimaryMap<BlockId, BlockData>,
    regions: PrimaryMap<RegionId, RegionData>,
    values: PrimaryMap<Value, ValueData>,
    value_lists: ListPool<Value>,
    attr_lists: ListPool<Attr>,
    region_lists: ListPool<RegionId>,
    block_lists: ListPool<BlockId>,
}

impl Default for Ir {
    fn default() -> Self {
        let mut ir = Self {
            sources: Sources::default(),
            remarks: FxHashMap::default(),
            names: Interner::default(),
            paths: Interner::default(),
            types: Interner::default(),
            attrs: Interner::default(),
            included: FxHashMap::default(),
            locations: FxHashMap::default(),
            ops: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            regions: PrimaryMap::new(),
            values: PrimaryMap::new(),
            value_lists: ListPool::new(),
            attr_lists: ListPool::new(),
            region_lists: ListPool::new(),
            block_lists: ListPool::new(),
        };
        for kind in Type::PREDEFINED {
            ir.ty(kind);
        }
        ir.attr(AttrKind::Unit);
        ir.index_attr(i64::MIN);
        ir
    }
}

/// Reading.
impl Ir {
    pub fn def(&self, op: OpId) -> &'static OpDef {
        self.ops[op].def
    }

    pub fn span(&self, op: OpId) -> Span {
        self.ops[op].span
    }

    pub fn operands(&self, op: OpId) -> &[Value] {
        self.ops[op].operands.as_slice(&self.value_lists)
    }

    pub fn results(&self, op: OpId) -> &[Value] {
        self.ops[op].results.as_slice(&self.value_lists)
    }

    /// The operands of the declaration's group at `position`.
    pub fn operand_group(&self, op: OpId, position: usize) -> &[Value] {
        let (data, all) = (&self.ops[op], self.operands(op));
        &all[group_range(data.def.operands, position, all.len(), data.first_variadic_len as usize)]
    }

    /// The results of the declaration's group at `position`.
    pub fn result_group(&self, op: OpId, position: usize) -> &[Value] {
        let all = self.results(op);
        &all[group_range(self.def(op).results, position, all.len(), 0)]
    }

    /// The declaration's property at `position`.
    pub fn property(&self, op: OpId, position: usize) -> Option<Attr> {
        let attr = self.ops[op].properties.get(position, &self.attr_lists);
        attr.filter(|attr| !attr.is_reserved_value())
    }

    /// The attributes that are not properties, sorted by name.
    pub fn discardable(&self, op: OpId) -> &[(Name, Attr)] {
        self.ops[op].discardable.expand().map_or(&[], |dictionary| self.entries(dictionary))
    }

    pub fn discardable_attr(&self, op: OpId, key: &str) -> Option<Attr> {
        self.lookup(self.ops[op].discardable.expand()?, key)
    }

    pub fn regions(&self, op: OpId) -> &[RegionId] {
        self.ops[op].regions.as_slice(&self.region_lists)
    }

    /// The blocks that a terminator may branch to.
    pub fn successors(&self, op: OpId) -> &[BlockId] {
        self.ops[op].successors.as_slice(&self.block_lists)
    }

    pub fn blocks(&self, region: RegionId) -> &[BlockId] {
        self.regions[region].blocks.as_slice(&self.block_lists)
    }

    pub fn entry(&self, region: RegionId) -> Option<BlockId> {
        self.blocks(region).first().copied()
    }

    pub fn arguments(&self, block: BlockId) -> &[Value] {
        self.blocks[block].arguments.as_slice(&self.value_lists)
    }

    pub fn ops(&self, block: BlockId) -> impl Iterator<Item = OpId> {
        std::iter::successors(self.blocks[block].first.expand(), |&op| self.next_op(op))
    }

    /// The ops directly inside any region of `op`.
    pub fn children(&self, op: OpId) -> impl Iterator<Item = OpId> {
        let blocks = self.regions(op).iter().flat_map(|&region| self.blocks(region));
        blocks.flat_map(|&block| self.ops(block))
    }

    /// Visits `op` and then everything inside it, in the order of the text.
    pub fn walk(&self, op: OpId, visit: &mut impl FnMut(OpId)) {
        visit(op);
        self.children(op).for_each(|child| self.walk(child, visit));
    }

    pub fn last_op(&self, block: BlockId) -> Option<OpId> {
        self.blocks[block].last.expand()
    }

    pub fn next_op(&self, op: OpId) -> Option<OpId> {
        self.ops[op].next.expand()
    }

    pub fn first_op(&self, block: BlockId) -> Option<OpId> {
        self.blocks[block].first.expand()
    }

    pub fn previous_op(&self, op: OpId) -> Option<OpId> {
        self.ops[op].previous.expand()
    }

    pub fn block_of(&self, op: OpId) -> Option<BlockId> {
        self.ops[op].block.expand()
    }

    pub fn region_of(&self, block: BlockId) -> RegionId {
        self.blocks[block].region
    }

    pub fn owner(&self, region: RegionId) -> OpId {
        self.regions[region].owner
    }

    pub fn parent(&self, op: OpId) -> Option<OpId> {
        Some(self.owner(self.region_of(self.block_of(op)?)))
    }

    /// `op`, its parent, and so on outwards.
    pub fn ancestors(&self, op: OpId) -> impl Iterator<Item = OpId> {
        std::iter::successors(Some(op), |&op| self.parent(op))
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn types_of(&self, values: &[Value]) -> impl ExactSizeIterator<Item = Type> + Clone {
        values.iter().map(|&value| self.type_of(value))
    }

    pub fn origin(&self, value: Value) -> ValueOrigin {
        self.values[value].origin
    }

    /// The op whose result `value` is.
    pub fn defining_op(&self, value: Value) -> Option<OpId> {
        if let ValueOrigin::Result(op) = self.origin(value) { Some(op) } else { None }
    }
}

/// Editing.
impl Ir {
    /// Creates an op outside any block, with its declared regions empty.
    pub fn create(&mut self, new: NewOp<'_>) -> OpId {
        let op = self.ops.next_key();
        let origin = ValueOrigin::Result(op);
        let results = new.results.iter().map(|&ty| self.values.push(ValueData { ty, origin }));
        let properties = new.properties.iter().map(|attr| attr.unwrap_or(Attr::reserved_value()));
        let empty = RegionData { owner: op, blocks: EntityList::new() };
        let regions = (0..new.def.fixed_regions()).map(|_| self.regions.push(empty.clone()));
        self.ops.push(OpData {
            def: new.def,
            span: new.span,
            operands: EntityList::from_slice(new.operands, &mut self.value_lists),
            first_variadic_len: new.first_variadic_len,
            results: EntityList::from_iter(results, &mut self.value_lists),
            properties: EntityList::from_iter(properties, &mut self.attr_lists),
            discardable: None.into(),
            regions: EntityList::from_iter(regions, &mut self.region_lists),
            successors: EntityList::new(),
            block: None.into(),
            previous: None.into(),
            next: None.into(),
        })
    }

    /// A region for an op that does not exist yet; [`Self::set_region`] gives it its owner.
    pub fn detached_region(&mut self) -> RegionId {
        self.regions.push(RegionData { owner: OpId::reserved_value(), blocks: EntityList::new() })
    }

    /// For an op that repeats its last region, the position may be the next.
    pub fn set_region(&mut self, op: OpId, position: usize, region: RegionId) {
        self.regions[region].owner = op;
        match self.ops[op].regions.get_mut(position, &mut self.region_lists) {
            Some(own) => *own = region,
            None => _ = self.ops[op].regions.push(region, &mut self.region_lists),
        }
    }

    /// Adds a block at the end of `region`.
    pub fn add_block(&mut self, region: RegionId, argument_types: &[Type]) -> BlockId {
        let block = self.detached_block();
        self.append_block(region, block);
        for &ty in argument_types {
            self.add_argument(block, ty);
        }
        block
    }

    /// A block that can be branched to before [`Self::append_block`] gives it its place.
    pub fn detached_block(&mut self) -> BlockId {
        self.blocks.push(BlockData {
            region: RegionId::reserved_value(),
            arguments: EntityList::new(),
            first: None.into(),
            last: None.into(),
        })
    }

    pub fn append_block(&mut self, region: RegionId, block: BlockId) {
        self.blocks[block].region = region;
        self.regions[region].blocks.push(block, &mut self.block_lists);
    }

    pub fn set_successors(&mut self, op: OpId, successors: &[BlockId]) {
        self.ops[op].successors = EntityList::from_slice(successors, &mut self.block_lists);
    }

    pub fn add_argument(&mut self, block: BlockId, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, origin: ValueOrigin::Argument(block) });
        self.blocks[block].arguments.push(value, &mut self.value_lists);
        value
    }

    /// Puts a detached op into `block`, in front of `next` or else at the end.
    pub fn insert(&mut self, op: OpId, block: BlockId, next: Option<OpId>) {
        debug_assert!(self.block_of(op).is_none());
        let slot = match next {
            Some(next) => &mut self.ops[next].previous,
            None => &mut self.blocks[block].last,
        };
        let previous = std::mem::replace(slot, op.into());
        match previous.expand() {
            Some(previous) => self.ops[previous].next = op.into(),
            None => self.blocks[block].first = op.into(),
        }
        let data = &mut self.ops[op];
        (data.block, data.previous, data.next) = (block.into(), previous, next.into());
    }

    /// Takes an op out of its block. It can be inserted again.
    pub fn detach(&mut self, op: OpId) {
        let data = &mut self.ops[op];
        let Some(block) = data.block.take() else { return };
        let (previous, next) = (data.previous.take(), data.next.take());
        match previous {
            Some(previous) => self.ops[previous].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.ops[next].previous = previous.into(),
            None => self.blocks[block].last = previous.into(),
        }
    }

    pub fn operands_mut(&mut self, op: OpId) -> &mut [Value] {
        self.ops[op].operands.as_mut_slice(&mut self.value_lists)
    }

    /// Replaces the operands of the declaration's group at `position`.
    pub fn set_operand_group(&mut self, op: OpId, position: usize, values: &[Value]) {
        let (data, mut all) = (&self.ops[op], self.operands(op).to_vec());
        let groups = data.def.operands;
        let range = group_range(groups, position, all.len(), data.first_variadic_len as usize);
        all.splice(range, values.iter().copied());
        let data = &mut self.ops[op];
        data.operands = EntityList::from_slice(&all, &mut self.value_lists);
        if groups.iter().position(|group| group.arity == Arity::Many) == Some(position) {
            data.first_variadic_len = values.len() as u32;
        }
    }

    /// A value for [`Self::set_results`] or [`Self::set_arguments`] to place.
    pub fn detached_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, origin: ValueOrigin::Result(OpId::reserved_value()) })
    }

    /// Makes `values` the op's results. Their uses stay, so they may be taken from an erased op.
    pub fn set_results(&mut self, op: OpId, values: &[Value]) {
        values.iter().for_each(|&value| self.values[value].origin = ValueOrigin::Result(op));
        self.ops[op].results = EntityList::from_slice(values, &mut self.value_lists);
    }

    /// Makes `values` the block's arguments, as [`Self::set_results`] does for an op.
    pub fn set_arguments(&mut self, block: BlockId, values: &[Value]) {
        values.iter().for_each(|&value| self.values[value].origin = ValueOrigin::Argument(block));
        self.blocks[block].arguments = EntityList::from_slice(values, &mut self.value_lists);
    }

    /// A detached copy of `op` with fresh results, and with its regions empty.
    pub fn clone_without_regions(&mut self, op: OpId) -> OpId {
        let (mut data, copy) = (self.ops[op].clone(), self.ops.next_key());
        data.operands = data.operands.deep_clone(&mut self.value_lists);
        data.properties = data.properties.deep_clone(&mut self.attr_lists);
        data.results = data.results.deep_clone(&mut self.value_lists);
        for result in data.results.as_mut_slice(&mut self.value_lists) {
            let ty = self.values[*result].ty;
            *result = self.values.push(ValueData { ty, origin: ValueOrigin::Result(copy) });
        }
        data.regions = data.regions.deep_clone(&mut self.region_lists);
        for region in data.regions.as_mut_slice(&mut self.region_lists) {
            *region = self.regions.push(RegionData { owner: copy, blocks: EntityList::new() });
        }
        (data.block, data.previous, data.next) = Default::default();
        if let Some(location) = self.location(Subject::Op(op)) {
            self.set_location(Subject::Op(copy), location);
        }
        self.ops.push(data)
    }

    pub fn set_property(&mut self, op: OpId, position: usize, attr: Option<Attr>) {
        self.ops[op].properties.as_mut_slice(&mut self.attr_lists)[position] =
            attr.unwrap_or(Attr::reserved_value());
    }

    /// Replaces all discardable attributes with the entries of a dictionary.
    pub fn set_discardable(&mut self, op: OpId, dictionary: Option<Attr>) {
        self.ops[op].discardable = dictionary.into();
    }

    /// Sets one discardable attribute, or removes it.
    pub fn set_discardable_attr(&mut self, op: OpId, key: &str, attr: Option<Attr>) {
        let key = self.name(key);
        let others = self.discardable(op).iter().copied().filter(|entry| entry.0 != key);
        let entries = others.chain(attr.map(|attr| (key, attr))).collect();
        self.ops[op].discardable = self.dictionary(entries).into();
    }

    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }
}

/// Where the group at `position` lies among `total` values.
fn group_range(groups: &[ValueDef], position: usize, total: usize, first: usize) -> Range<usize> {
    let mut spare = total - groups.iter().filter(|group| group.arity == Arity::One).count();
    let mut range = 0..0;
    for (at, group) in groups[..=position].iter().enumerate() {
        let len = match group.arity {
            Arity::One => 1,
            Arity::Many => {
                let is_last = groups[at + 1..].iter().all(|later| later.arity == Arity::One);
                let len = if is_last { spare } else { first };
                spare -= len;
                len
            }
        };
        range = range.end..range.end + len;
    }
    range
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_op_fits_a_cache_line() {
        assert!(size_of::<super::OpData>() <= 64);
    }
}
