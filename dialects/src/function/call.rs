//! Building and inspecting `function.call`.

use llzk_ir::{Attr, AttrKind, Builder, Ir, OpView, Path, Symbols, Type, Value};

use super::{COMPUTE, CONSTRAIN, Call, FuncDef};
use crate::map_operands::{self, MapGroup, MapOperands};

impl Call {
    /// Builds a call to the function at `callee`. `maps` and `template_args` may be empty.
    pub fn to_symbol(
        builder: &mut Builder<'_>,
        callee: Path,
        args: &[Value],
        maps: &[MapGroup<'_>],
        template_args: &[Attr],
        results: &[Type],
    ) -> Self {
        let MapOperands { operands, num_dims_per_map, group_sizes } = MapOperands::new(maps);
        let template_args = (!template_args.is_empty())
            .then(|| builder.ir.attr(AttrKind::Array(template_args.into())));
        Self::build(
            builder,
            args,
            &operands,
            callee,
            template_args,
            num_dims_per_map,
            group_sizes,
            results,
        )
    }

    /// Like [`Self::to_symbol`], taking the path and the result types from the function.
    pub fn to_function(
        builder: &mut Builder<'_>,
        callee: FuncDef,
        args: &[Value],
        maps: &[MapGroup<'_>],
        template_args: &[Attr],
    ) -> Self {
        let ir = &mut *builder.ir;
        let path = ir.path(&ir.qualified_name(callee.id()));
        let results = ir.signature(callee.ty(ir)).1.to_vec();
        Self::to_symbol(builder, path, args, maps, template_args, &results)
    }

    /// The function that is called.
    pub fn target(self, ir: &Ir, symbols: &Symbols) -> Option<FuncDef> {
        ir.cast(symbols.resolve(ir, self.id(), self.callee(ir))?)
    }

    /// The function type that the call itself spells, which must unify with the callee's.
    pub fn signature(self, ir: &mut Ir) -> Type {
        let [args, results] = [self.args(ir), self.results(ir)]
            .map(|values| values.iter().map(|&value| ir.type_of(value)).collect::<Vec<_>>());
        ir.function_type(&args, &results)
    }

    /// The operands of each affine map in the result type.
    pub fn map_groups(self, ir: &Ir) -> impl Iterator<Item = &[Value]> {
        map_operands::split(self.map_operands(ir), self.map_group_sizes(ir))
    }

    pub fn is_struct_compute(self, ir: &Ir, symbols: &Symbols) -> bool {
        self.target(ir, symbols).is_some_and(|callee| callee.is_struct_function(ir, COMPUTE))
    }

    pub fn is_struct_constrain(self, ir: &Ir, symbols: &Symbols) -> bool {
        self.target(ir, symbols).is_some_and(|callee| callee.is_struct_function(ir, CONSTRAIN))
    }

    /// The instance that a call to a struct's function works on.
    pub fn self_value(self, ir: &Ir, symbols: &Symbols) -> Option<Value> {
        self.target(ir, symbols)?.parent_struct(ir)?;
        let values =
            if self.is_struct_constrain(ir, symbols) { self.args(ir) } else { self.results(ir) };
        values.first().copied()
    }

    /// The struct type that a call to `@compute` makes.
    pub fn computed_type(self, ir: &Ir, symbols: &Symbols) -> Option<Type> {
        let instance = self.results(ir).first().filter(|_| self.is_struct_compute(ir, symbols))?;
        Some(ir.type_of(*instance))
    }
}
