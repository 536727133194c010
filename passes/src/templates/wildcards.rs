//! `llzk-specialize-wildcard-arrays`: replaces the array size `?` by the sizes that are passed.
//!
//! A cast to `?` takes the size of its input. A function or struct that takes `?` gets a version
//! for each list of sizes that it is called with, which may in turn settle the sizes that it passes
//! on and returns.
//!
//! It does most after `llzk-flatten`. A size changes only where every value that reaches it has
//! that size, and the general version of a definition stays for as long as something uses it.

use indexmap::IndexSet;
use llzk_dialects::function::{COMPUTE, CONSTRAIN, Call, FuncDef, PRODUCT};
use llzk_dialects::poly::UnifiableCast;
use llzk_dialects::type_rules::{ARRAY, any_part, parameters};
use llzk_ir::{Attr, Builder, Ir, OpId, OpView, Position, Type, TypeKind, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Site;
use super::definitions::{Index, definitions, owner, set_property};
use super::instances::{Binds, Instances, Origin, is_known};
use super::limits::{INSTANCE_WEIGHT, MAX_ROUNDS, in_rounds};
use super::naming::short_type;
use super::refine::{Open, Refiner};
use super::types::{map_parts, struct_type, with_parameters};
use crate::{Context, Outcome, pass};

pass! {
    /// Gives functions and structs that take arrays of size `?` a version for each size passed.
    ///
    /// `@f` called with three field elements becomes `@"f_!a<f:3>"`. Run it after `llzk-flatten`.
    SpecializeWildcardArrays = "llzk-specialize-wildcard-arrays" {
        /// The most rounds of specialization. Each level of calls takes one or two.
        max_iter "max-iter": u32 = MAX_ROUNDS,
    }
    run: specialize
}

fn specialize(options: &SpecializeWildcardArrays, context: &mut Context<'_>) -> Outcome {
    let instances = Instances::new(context, Binds::Everything);
    let mut pass =
        Specializer { instances, refiner: Refiner::default(), made: FxHashMap::default() };
    let (ir, module) = (&mut *context.ir, context.module.id());
    in_rounds(ir, definitions(ir, module), options.max_iter, |ir, pending| {
        let mut next =
            IndexSet::<OpId>::from_iter(pending.iter().flat_map(|&it| pass.visit(ir, it)));
        next.extend(pass.instances.fresh.drain(..));
        pass.instances.budget.check().map(|()| next.into_iter().collect())
    })?;
    pass.instances.simplifier.drop_idle_casts(ir, module);
    // A version is made as soon as a call suits it, but the call's struct may be unable to change.
    let versions = FxHashSet::from_iter(pass.made.into_values());
    pass.instances.erase_replaced_and(ir, &versions, &mut context.warnings);
    Ok(())
}

struct Specializer {
    instances: Instances,
    refiner: Refiner,
    /// The version of a definition for each list of input types.
    made: FxHashMap<(OpId, Vec<Type>), OpId>,
}

impl Specializer {
    /// Returns the definitions that are worth another look.
    fn visit(&mut self, ir: &mut Ir, definition: OpId) -> Vec<OpId> {
        let mut versions = FxHashMap::default();
        for site in Site::all_in(ir, definition) {
            versions.extend(self.choose(ir, site).map(|version| (site.op, version)));
        }
        let open = Open::Wildcards(&versions);
        let affected = self.refiner.refine(ir, &mut self.instances, definition, open);
        self.instances.retarget(ir, definition);
        affected
    }

    /// Sends a call of a free function to its version. For a struct, returns the version's type.
    fn choose(&mut self, ir: &mut Ir, site: Site) -> Option<Type> {
        let found = self.instances.index.find(ir, site.op, ir.cast::<Call>(site.op)?.callee(ir))?;
        let (callee, general) = (ir.cast::<FuncDef>(found.symbol)?, owner(ir, found.symbol));
        let is_struct = general != found.symbol;
        if !takes_wildcards(ir, &self.instances.index, general) || !self.instances.owns(ir, general)
        {
            return None;
        }
        if is_struct && self.instances.origins.contains_key(&general) {
            return None;
        }
        let skipped = own_inputs(ir, callee);
        let declared = ir.signature(callee.ty(ir)).0[skipped..].to_vec();
        let passed = Vec::from_iter(ir.types_of(&site.args(ir)[skipped..]));
        let inputs =
            Vec::from_iter(declared.iter().zip(passed).map(|(&it, arg)| sized(ir, it, arg)));
        let version = self.version(ir, general, &declared, inputs)?;
        let name = found.path_to(ir, version);
        if !is_struct {
            set_property(ir, site.op, "callee", name);
            return None;
        }
        let instance = *ir.results(site.op).first().or(site.args(ir).first())?;
        let args = parameters(ir, ir.type_of(instance)).to_vec();
        Some(struct_type(ir, name, args))
    }

    fn version(
        &mut self,
        ir: &mut Ir,
        general: OpId,
        declared: &[Type],
        inputs: Vec<Type>,
    ) -> Option<OpId> {
        let changed = inputs.iter().zip(declared).filter(|(new, old)| new != old);
        let suffix = String::from_iter(changed.map(|(&ty, _)| format!("_{}", short_type(ir, ty))));
        if suffix.is_empty() {
            return None;
        }
        let (instances, key) = (&mut self.instances, (general, inputs));
        if let Some(&version) = self.made.get(&key) {
            return Some(version);
        }
        instances.budget.copy(ir, general, 1, INSTANCE_WEIGHT)?;
        let version = ir.clone_op(general, &mut ValueMap::default());
        let name = format!("{}{suffix}", &ir[ir.symbol_name(general)?]);
        instances.index.insert(ir, version, name, general);
        functions(ir, &instances.index, version)
            .into_iter()
            .for_each(|function| narrow(ir, function, &key.1));
        instances.adopt_own_type(ir, general, version);
        let args = vec![None; instances.index.params(ir, general).len()];
        instances.origins.insert(version, Origin { definition: instances.original(general), args });
        instances.replaced.insert(general);
        instances.fresh.push(version);
        self.made.insert(key, version);
        Some(version)
    }
}

/// The functions of a struct, or a free function itself.
fn functions(ir: &Ir, index: &Index, definition: OpId) -> Vec<FuncDef> {
    let names = [COMPUTE, CONSTRAIN, PRODUCT].into_iter().filter_map(|name| ir.find_name(name));
    let inside = names.filter_map(|name| index.child(definition, name));
    inside.chain([definition]).filter_map(|op| ir.cast(op)).collect()
}

/// How many of a function's first inputs are the struct itself.
fn own_inputs(ir: &Ir, function: FuncDef) -> usize {
    function.is_struct_function(ir, CONSTRAIN).into()
}

pub(super) fn takes_wildcards(ir: &Ir, index: &Index, definition: OpId) -> bool {
    let mut is_open = |ty| (ARRAY.accepts)(ir, ty) && parameters(ir, ty).contains(&Attr::WILDCARD);
    let mut inputs =
        functions(ir, index, definition).into_iter().flat_map(|it| ir.signature(it.ty(ir)).0);
    inputs.any(|&input| any_part(ir, input, &mut is_open))
}

/// `declared`, with the known sizes of `passed` in place of `?`.
fn sized(ir: &mut Ir, declared: Type, passed: Type) -> Type {
    let mut inner = match (&ir[declared], &ir[passed]) {
        (TypeKind::Array { .. }, TypeKind::Array { element, .. }) => vec![*element],
        (TypeKind::Pod { .. }, TypeKind::Pod { records }) => {
            records.iter().map(|it| it.ty).collect()
        }
        _ => return declared,
    }
    .into_iter();
    let sizes = parameters(ir, declared).iter().zip(parameters(ir, passed));
    let sizes = sizes
        .map(|(&old, &new)| if old == Attr::WILDCARD && is_known(ir, new) { new } else { old });
    let ty = with_parameters(ir, declared, sizes.collect());
    map_parts(ir, ty, &mut |ir, part| inner.next().map_or(part, |passed| sized(ir, part, passed)))
}

/// Gives a function's inputs their sizes. Its body gets each under its old type, through a cast.
fn narrow(ir: &mut Ir, function: FuncDef, passed: &[Type]) {
    let (inputs, results) = ir.signature(function.ty(ir));
    let (mut inputs, results) = (inputs.to_vec(), results.to_vec());
    for (input, &passed) in inputs[own_inputs(ir, function)..].iter_mut().zip(passed) {
        *input = sized(ir, *input, passed);
    }
    let ty = ir.function_type(&inputs, &results);
    set_property(ir, function.id(), "function_type", ty);
    let Some(entry) = ir.entry(function.body(ir)) else { return };
    let mut arguments = ir.arguments(entry).to_vec();
    let (position, span) = (Position::start(ir, entry), ir.span(function.id()));
    for (argument, ty) in arguments.iter_mut().zip(inputs) {
        if ir.type_of(*argument) != ty {
            let old = std::mem::replace(argument, ir.detached_value(ty));
            let builder = &mut Builder::new(ir, position, span);
            let cast = UnifiableCast::build(builder, *argument, ty);
            ir.set_results(cast.id(), &[old]);
        }
    }
    ir.set_arguments(entry, &arguments);
}
