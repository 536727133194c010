//! The operands that instantiate the affine maps in an op's result type, one group for each map.

use llzk_ir::syntax::{Directive, Draft, Parsed, Reader, Writer};
use llzk_ir::{
    AffineMap, Attr, AttrKind, Ir, OpId, Property, Scope, Sizes, Value, Verdict, require,
};

const NUM_DIMS: &str = "numDimsPerMap";
const GROUP_SIZES: &str = "mapOpGroupSizes";
pub(crate) const KEYS: &[&str] = &[NUM_DIMS, GROUP_SIZES];
/// In every op that has map operands, they are the second operand group.
const OPERAND_GROUP: usize = 1;

/// The operands of one map: `(dims)[symbols]`.
#[derive(Clone, Copy, Debug, Default)]
pub struct MapGroup<'a> {
    pub dims: &'a [Value],
    pub symbols: &'a [Value],
}

/// Groups as an op stores them.
#[derive(Default)]
pub struct MapOperands {
    pub operands: Vec<Value>,
    pub num_dims_per_map: Sizes,
    pub group_sizes: Sizes,
}

impl MapOperands {
    pub fn new(groups: &[MapGroup<'_>]) -> Self {
        let mut flat = Self::default();
        for MapGroup { dims, symbols } in groups {
            flat.operands.extend(dims.iter().chain(*symbols));
            flat.num_dims_per_map.push(dims.len() as i32);
            flat.group_sizes.push((dims.len() + symbols.len()) as i32);
        }
        flat
    }
}

/// Cuts an op's map operands into one slice for each map: its dimensions, then its symbols.
pub fn split(mut operands: &[Value], group_sizes: Sizes) -> impl Iterator<Item = &[Value]> {
    group_sizes.into_iter().map_while(move |size| operands.split_off(..usize::try_from(size).ok()?))
}

fn sizes(ir: &Ir, op: OpId, key: &str) -> Sizes {
    let attr = ir.def(op).property_position(key).and_then(|position| ir.property(op, position));
    Sizes::read(ir, attr).unwrap_or_default()
}

/// The groups of an op that has map operands.
pub fn groups(ir: &Ir, op: OpId) -> impl Iterator<Item = MapGroup<'_>> {
    let operands = split(ir.operand_group(op, OPERAND_GROUP), sizes(ir, op, GROUP_SIZES));
    operands.zip(sizes(ir, op, NUM_DIMS)).map_while(|(operands, dims)| {
        let (dims, symbols) = operands.split_at_checked(dims.try_into().ok()?)?;
        Some(MapGroup { dims, symbols })
    })
}

/// The affine maps among some sizes or template arguments.
pub fn maps_among<'a>(ir: &'a Ir, attrs: &[Attr]) -> impl Iterator<Item = &'a AffineMap> + Clone {
    attrs.iter().filter_map(|&attr| match &ir[attr] {
        AttrKind::AffineMap(map) => Some(map),
        _ => None,
    })
}

/// The op's group sizes describe its map operands. Returns how many groups there are.
pub(crate) fn check_groups(scope: &Scope<'_>) -> Verdict<usize> {
    let &Scope { ir, op, .. } = scope;
    let (count, operands) = groups(ir, op)
        .fold((0, 0), |(count, sum), it| (count + 1, sum + it.dims.len() + it.symbols.len()));
    require!(
        scope,
        KEYS.iter().all(|key| sizes(ir, op, key).len() == count)
            && operands == ir.operand_group(op, OPERAND_GROUP).len(),
        "needs `{GROUP_SIZES}` and `{NUM_DIMS}` to describe its map operands"
    );
    Ok(count)
}

/// The op has one group of operands for each of these maps, of the right sizes.
pub(crate) fn check<'a>(
    scope: &Scope<'_>,
    maps: impl Iterator<Item = &'a AffineMap> + Clone,
) -> Verdict {
    let (count, wanted) = (check_groups(scope)?, maps.clone().count());
    require!(
        scope,
        count == wanted,
        "has operands for {count} affine maps, but needs them for {wanted}"
    );
    groups(scope.ir, scope.op).zip(maps).try_for_each(|(group, map)| check_group(scope, group, map))
}

pub(crate) fn check_group(scope: &Scope<'_>, group: MapGroup<'_>, map: &AffineMap) -> Verdict {
    let (dims, symbols) = (group.dims.len(), group.symbols.len());
    require!(
        scope,
        (dims, symbols) == (map.dims as usize, map.symbols as usize),
        "gives {dims} dimensions and {symbols} symbols to a map that takes {} and {}",
        map.dims,
        map.symbols
    );
    Ok(())
}

/// `{(dims)[symbols], ...}`, if there are any maps.
pub(crate) const MAPS: Directive = Directive {
    name: "maps",
    covers: KEYS,
    read: |r, draft| if r.at("{") { read_braced(r, draft) } else { Ok(()) },
    write: |w, ir, op| _ = write_groups(w, ir, op, [" {", "}"]),
};

/// Reads `(dims)[symbols]`, and returns how many of each there are.
pub(crate) fn read_group(
    r: &mut dyn Reader,
    draft: &mut Draft,
    group: usize,
) -> Parsed<[usize; 2]> {
    let dims = r.list(["(", ")"], |r| r.operand(draft, group, None))?.len();
    if !r.at("[") {
        return Ok([dims, 0]);
    }
    Ok([dims, r.list(["[", "]"], |r| r.operand(draft, group, None))?.len()])
}

pub(crate) fn read_groups(r: &mut dyn Reader, draft: &mut Draft) -> Parsed {
    let (mut num_dims, mut group_sizes) = (Sizes::new(), Sizes::new());
    while num_dims.is_empty() || r.eat(",") {
        let [dims, symbols] = read_group(r, draft, OPERAND_GROUP)?;
        num_dims.push(dims as i32);
        group_sizes.push((dims + symbols) as i32);
    }
    draft.set(r.ir(), NUM_DIMS, num_dims);
    draft.set(r.ir(), GROUP_SIZES, group_sizes);
    Ok(())
}

pub(crate) fn read_braced(r: &mut dyn Reader, draft: &mut Draft) -> Parsed {
    r.expect("{")?;
    read_groups(r, draft)?;
    r.expect("}")
}

pub(crate) fn write_group(w: &mut dyn Writer, MapGroup { dims, symbols }: MapGroup<'_>) {
    w.text("(");
    w.values(dims);
    w.text(")");
    if !symbols.is_empty() {
        w.text("[");
        w.values(symbols);
        w.text("]");
    }
}

/// Writes the groups between brackets, and tells whether there are any.
pub(crate) fn write_groups(
    w: &mut dyn Writer,
    ir: &Ir,
    op: OpId,
    [open, close]: [&str; 2],
) -> bool {
    let mut groups = groups(ir, op).peekable();
    let any = groups.peek().is_some();
    if any {
        w.text(open);
        w.list(groups, |w, group| write_group(w, group));
        w.text(close);
    }
    any
}
