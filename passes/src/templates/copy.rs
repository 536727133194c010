//! Making one instance: its name, its place, the expressions that it needs and its body.

use llzk_dialects::structs::StructDef;
use llzk_dialects::type_rules::{any_part, parameters};
use llzk_dialects::unify::types_unify;
use llzk_dialects::verif::Contract;
use llzk_ir::{Ir, OpId, OpView, Type, ValueMap};

use super::definitions::{ops_of, path_of, set_property, template_of};
use super::equations::{cast_types, is_guarded_cast};
use super::instances::{Arguments, Binds, Instances, unbound};
use super::limits::{INSTANCE_WEIGHT, MAX_ARGUMENT_SIZE};
use super::naming::Pattern;
use super::substitute::{Bindings, substitute, substitute_type};
use super::types::{self, rebuild, retype, struct_type};

impl Instances {
    /// Copies a struct or a function, and puts the copy in front of its template.
    pub fn copy(&mut self, ir: &mut Ir, generic: OpId, args: &Arguments) -> Option<OpId> {
        let template = template_of(ir, generic)?;
        let pattern = self.pattern(ir, generic, args)?;
        self.budget.copy(ir, generic, 1, INSTANCE_WEIGHT)?;
        let params = self.index.params(ir, generic);
        let mut bindings = self.bindings(ir, generic, args);
        let mut kept: Vec<_> = unbound(&params, args).into_iter().map(OpView::id).collect();
        kept.extend(self.bind_exprs(ir, generic, &mut bindings));
        if self.breaks_branch(ir, generic, &bindings) {
            return None;
        }

        let mut clone = |op| ir.clone_op(op, &mut ValueMap::default());
        let (instance, kept) = (clone(generic), Vec::from_iter(kept.into_iter().map(clone)));
        if kept.is_empty() && self.binds == Binds::Everything {
            let name = format!("{}_{}", pattern.name(), &ir[ir.symbol_name(generic)?]);
            self.index.insert(ir, instance, name, template.id());
        } else {
            let wrapper = ir.clone_without_regions(template.id());
            let block = ir.add_block(ir.regions(wrapper)[0], &[]);
            kept.iter().chain([&instance]).for_each(|&op| ir.insert(op, block, None));
            pattern.attach(ir, wrapper);
            self.index.insert(ir, wrapper, pattern.name(), template.id());
        }
        self.adopt_own_type(ir, generic, instance);
        kept.into_iter().chain([instance]).for_each(|op| substitute(ir, op, &bindings));
        Some(instance)
    }

    /// Makes the copy of a struct call itself by its own name.
    pub fn adopt_own_type(&self, ir: &mut Ir, generic: OpId, instance: OpId) {
        if ir.is::<StructDef>(generic) {
            let [old, new] = [generic, instance].map(|it| self.own_type(ir, it));
            let mut adopt = |ir: &mut Ir, ty| {
                let is_own = types::struct_name(ir, ty) == types::struct_name(ir, old);
                if is_own && parameters(ir, ty) == parameters(ir, old) { new } else { ty }
            };
            retype(ir, instance, &mut |ir, ty| rebuild(ir, ty, &mut adopt));
        }
    }

    /// The type that a struct has in its own functions.
    pub fn own_type(&self, ir: &mut Ir, definition: OpId) -> Type {
        let params = self.index.params(ir, definition).into_iter();
        let args = params.map(|param| types::symbol(ir, param.name(ir))).collect();
        let name = path_of(ir, definition);
        struct_type(ir, name, args)
    }

    fn pattern(&mut self, ir: &mut Ir, generic: OpId, args: &Arguments) -> Option<Pattern> {
        let mut size = 0;
        let mut spelled = |ir: &mut Ir, ty| {
            any_part(ir, ty, &mut |_| (size += 1, size > MAX_ARGUMENT_SIZE).1);
            if self.binds == Binds::TypesOnly { self.unfold(ir, generic, ty) } else { ty }
        };
        let args = args.iter().map(|arg| arg.map(|arg| types::map_attr(ir, arg, &mut spelled)));
        let args: Arguments = args.collect();
        let pattern = Pattern::new(ir, template_of(ir, generic)?, &args);
        if size.max(pattern.name().len()) > MAX_ARGUMENT_SIZE {
            let why = "the template arguments of this have grown too large; does it recur forever?";
            self.budget.refuse(ir, generic, why);
            return None;
        }
        Some(pattern)
    }

    /// Binds the expressions that `generic` uses and that can be computed, and returns the others.
    fn bind_exprs(&mut self, ir: &mut Ir, generic: OpId, bindings: &mut Bindings) -> Vec<OpId> {
        let Some(template) = template_of(ir, generic) else { return Vec::new() };
        let mut open =
            self.exprs.entry(template).or_insert_with(|| template.exprs(ir).collect()).clone();
        if self.binds == Binds::Everything && !open.is_empty() {
            let used = types::names_used(ir, generic);
            open.retain(|&expr| {
                let name = expr.name(ir);
                used.contains(&name) && {
                    let value = self.simplifier.evaluate(ir, expr, bindings, &mut self.budget);
                    bindings.extend(value.map(|value| (name, value)));
                    value.is_none()
                }
            });
        }
        open.into_iter().map(OpView::id).collect()
    }

    /// A contract goes with an instance of its target, into the same template.
    pub fn copy_contract(
        &mut self,
        ir: &mut Ir,
        generic: Contract,
        args: &Arguments,
    ) -> Option<OpId> {
        let target = self.index.find(ir, generic.id(), generic.target(ir))?.symbol;
        (ir.parent(target) == ir.parent(generic.id())).then_some(())?;
        let target = self.instantiate(ir, target, args)?;
        self.budget.copy(ir, generic.id(), 1, INSTANCE_WEIGHT)?;
        let instance = ir.clone_op(generic.id(), &mut ValueMap::default());
        self.index.insert(ir, instance, ir[generic.name(ir)].to_string(), target);
        let (path, bindings) = (path_of(ir, target), self.bindings(ir, generic.id(), args));
        set_property(ir, instance, "target", path);
        substitute(ir, instance, &bindings);
        Some(instance)
    }

    /// Whether the arguments would make a cast invalid on a branch that only the witness decides.
    fn breaks_branch(&mut self, ir: &mut Ir, generic: OpId, bindings: &Bindings) -> bool {
        if !self.has_invalid_cast(ir, generic, generic, bindings) {
            return false;
        }
        let trial = ir.clone_op(generic, &mut ValueMap::default());
        substitute(ir, trial, bindings);
        if self.binds == Binds::Everything {
            self.simplifier.simplify(ir, trial, &mut self.budget);
        }
        self.has_invalid_cast(ir, trial, generic, bindings)
    }

    /// Looks at the guarded casts in `code`, whose paths mean what they do in `generic`.
    fn has_invalid_cast(
        &self,
        ir: &mut Ir,
        code: OpId,
        generic: OpId,
        bindings: &Bindings,
    ) -> bool {
        ops_of(ir, code).into_iter().any(|op| {
            is_guarded_cast(ir, op) && {
                let types = cast_types(ir, op).map(|ty| substitute_type(ir, ty, bindings));
                let [from, to] = types.map(|ty| self.unfold(ir, generic, ty));
                !types_unify(ir, from, to)
            }
        })
    }
}
