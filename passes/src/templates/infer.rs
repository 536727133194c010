//! `llzk-infer-tvar`: replaces type parameters by types.
//!
//! First, a parameter that can stand for only one type is erased from its template. The evidence is
//! a cast, or an argument for a parameter that is already settled. Evidence in a member, an
//! expression or a contract holds for the whole template. Evidence in code holds for its struct or
//! function, and settles the parameter if all that use the parameter agree. Then each struct and
//! function that is used with known types gets an instance for them, in a template of its own.
//!
//! It does most before passes that remove casts. It erases no definition, and refuses a use whose
//! types contradict what it has found.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use llzk_dialects::poly::{self, Param, Template};
use llzk_dialects::structs::{Member, StructDef};
use llzk_dialects::type_rules::parameters;
use llzk_dialects::verif::Contract;
use llzk_ir::{Attr, AttrKind, Diagnostic, Ir, Name, OpId, OpView, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Evidence, Site};
use super::definitions::{Found, definitions, is_struct_or_function, ops_of, template_of};
use super::equations::{Equations, as_type};
use super::instances::{Arguments, Binds, Instances, unbound};
use super::limits::{MAX_ROUNDS, in_rounds};
use super::naming::Pattern;
use super::substitute::{Bindings, substitute, substitute_type};
use super::types::{self, is_type_parameter, names_in, rebuild, retype, with_parameters};
use crate::{Context, Outcome, pass};

pass! {
    /// Replaces type parameters by the types that casts and calls give them.
    ///
    /// A parameter that can be only one type is erased. Structs and functions that are used with
    /// known types get instances, each in a template of its own. Run `llzk-drop-empty-templates`
    /// afterwards to make modules of the templates that have no parameters left.
    InferTypeVariables = "llzk-infer-tvar" {}
    run: infer
}

fn infer(_: &InferTypeVariables, context: &mut Context<'_>) -> Outcome {
    let (instances, module) = (Instances::new(context, Binds::TypesOnly), context.module.id());
    let users = instances.users_by_template(context.ir);
    let (settled, dependents) = Default::default();
    let mut inference = Inference { instances, users, settled, dependents };
    inference.solve(context.ir).map_err(|error| vec![error])?;
    inference.erase_settled(context.ir);

    let mut instances = Instances::new(context, Binds::TypesOnly);
    let ir = &mut *context.ir;
    in_rounds(ir, definitions(ir, module), MAX_ROUNDS, |ir, pending| {
        pending.iter().for_each(|&definition| instances.instantiate_calls(ir, definition));
        instances.instantiate_structs(ir, &pending);
        instances.budget.check().map(|()| std::mem::take(&mut instances.fresh))
    })?;
    instances.simplifier.drop_idle_casts(ir, module);
    instances.settle(ir, &|_, _, _| false);
    Ok(())
}

struct Inference {
    instances: Instances,
    users: IndexMap<Template, Vec<OpId>>,
    settled: FxHashMap<Template, Bindings>,
    /// For each template, those that give it arguments.
    dependents: FxHashMap<Template, IndexSet<Template>>,
}

impl Inference {
    fn solve(&mut self, ir: &mut Ir) -> Result<(), Diagnostic> {
        let mut pending: VecDeque<_> = self.users.keys().copied().collect();
        let mut queued: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(template) = pending.pop_front() {
            queued.remove(&template);
            if self.solve_template(ir, template)? {
                let dependents = self.dependents.get(&template).into_iter().flatten().copied();
                pending.extend(dependents.chain([template]).filter(|&it| queued.insert(it)));
            }
        }
        // Outside the templates there is nothing to learn, but arguments can still be wrong.
        for definition in definitions(ir, self.instances.module.id()) {
            if self.instances.scope_of(ir, definition).is_none() {
                let equations = self.equations(ir, definition)?;
                equations.solve(ir, &FxHashSet::default(), &mut Bindings::default())?;
            }
        }
        Ok(())
    }

    /// Tells whether another parameter has been settled.
    fn solve_template(&mut self, ir: &mut Ir, template: Template) -> Result<bool, Diagnostic> {
        let params = template.params(ir).filter(|&param| is_type_parameter(ir, param));
        let variables: FxHashSet<_> = params.map(|param| param.name(ir)).collect();
        let mut known = self.settled.get(&template).cloned().unwrap_or_default();
        let (count, users) = (known.len(), self.users[&template].clone());
        let (code, mut shared): (Vec<_>, Vec<_>) =
            users.into_iter().partition(|&user| is_struct_or_function(ir, user));
        shared
            .extend(code.iter().flat_map(|&it| ir.children(it)).filter(|&op| ir.is::<Member>(op)));
        let mut equations = Equations::default();
        for user in shared.into_iter().filter(|&user| !ir.is::<Param>(user)).collect::<Vec<_>>() {
            self.collect(ir, user, &mut equations)?;
        }
        equations.solve(ir, &variables, &mut known)?;

        let mut votes: FxHashMap<Name, Option<Attr>> = FxHashMap::default();
        for user in code {
            let (mut own, mut equations) = (known.clone(), self.equations(ir, user)?);
            if equations.solve(ir, &variables, &mut own).is_err() {
                own = known.clone();
                equations.drop_guarded_casts(ir);
                equations.solve(ir, &variables, &mut own)?;
            }
            for &name in types::names_used(ir, user).iter().filter(|it| variables.contains(it)) {
                let vote = own.get(&name).copied();
                votes
                    .entry(name)
                    .and_modify(|all| *all = all.filter(|_| *all == vote))
                    .or_insert(vote);
            }
        }
        known.extend(votes.into_iter().filter_map(|(name, vote)| Some((name, vote?))));
        let has_grown = known.len() > count;
        if has_grown {
            self.settled.insert(template, known);
        }
        Ok(has_grown)
    }

    fn equations(&mut self, ir: &mut Ir, user: OpId) -> Result<Equations, Diagnostic> {
        let mut equations = Equations::default();
        self.collect(ir, user, &mut equations).map(|()| equations)
    }

    fn collect(
        &mut self,
        ir: &mut Ir,
        user: OpId,
        equations: &mut Equations,
    ) -> Result<(), Diagnostic> {
        if let Some(contract) = ir.cast::<Contract>(user)
            && let Some(target) = self.instances.index.find(ir, user, contract.target(ir))
            && let Some(&own) = ir.signature(contract.ty(ir)).0.first()
            && ir.is::<StructDef>(target.symbol)
        {
            let declared = self.instances.own_type(ir, target.symbol);
            equations.add([types::add_prefix(ir, declared, &target.prefix), own], user);
        }
        for op in ops_of(ir, user) {
            if ir.is::<poly::UnifiableCast>(op) {
                equations.add_cast(ir, op);
            } else if let Some(site) = Site::new(ir, op)
                && let Some(callee) = self.instances.generic_callee(ir, site)
            {
                let evidence = self.instances.evidence(ir, site, &callee);
                self.check_arguments(ir, op, &callee, &evidence, equations)?;
            }
        }
        for ty in types::types_in(ir, user) {
            let Some(found) = self.instances.index.find_struct(ir, user, ty) else { continue };
            let evidence =
                Vec::from_iter(parameters(ir, ty).iter().copied().map(Evidence::explicit));
            self.check_arguments(ir, user, &found, &evidence, equations)?;
        }
        Ok(())
    }

    /// The arguments that `op` gives to settled parameters must be the types they were settled on.
    fn check_arguments(
        &mut self,
        ir: &mut Ir,
        op: OpId,
        callee: &Found,
        evidence: &[Evidence],
        equations: &mut Equations,
    ) -> Result<(), Diagnostic> {
        let Some(template) = template_of(ir, callee.symbol) else { return Ok(()) };
        let scope = ir.ancestors(op).find_map(|it| self.instances.scope_of(ir, it));
        self.dependents
            .entry(template)
            .or_default()
            .extend(scope.filter(|it| self.users.contains_key(it)));
        let Some(settled) = self.settled.get(&template) else { return Ok(()) };
        let given = evidence.iter().map(|it| it.verdict(ir).or(it.all().next()));
        let given = self.instances.bindings(ir, callee.symbol, &Vec::from_iter(given));
        for (param, evidence) in self.instances.index.params(ir, callee.symbol).iter().zip(evidence)
        {
            let name = param.name(ir);
            let Some(ty) = settled.get(&name).and_then(|&it| as_type(ir, it)) else { continue };
            // A size that the site leaves open must not be taken for a name of the caller's.
            let sizes = names_in(ir, ty).map(|it| (it, *given.get(&it).unwrap_or(&Attr::WILDCARD)));
            let sizes = sizes.collect();
            let ty = types::add_prefix(ir, ty, &callee.prefix);
            let ty = substitute_type(ir, ty, &sizes);
            for arg in evidence.all() {
                if !self.may_be_type(ir, scope, arg)
                    || equations.add_argument(ir, arg, ty, op).is_none()
                {
                    let (name, ty, arg) = (ir.show(name), ir.show(ty), ir.show(arg));
                    let why = format!("this gives `{arg}` to `{name}`, which can only be `{ty}`");
                    return Err(Diagnostic::error(ir.span(op), why));
                }
            }
        }
        Ok(())
    }

    /// A symbol may be a type only if it names a type parameter.
    fn may_be_type(&self, ir: &Ir, scope: Option<Template>, arg: Attr) -> bool {
        let AttrKind::Symbol(path) = ir[arg] else { return true };
        let named = scope.and_then(|scope| self.instances.index.child(scope.id(), ir.leaf(path)));
        named.and_then(|op| ir.cast(op)).is_some_and(|param| is_type_parameter(ir, param))
    }

    /// For each parameter of the template around a definition, the type that it was settled on.
    fn settled_arguments(&self, ir: &Ir, definition: OpId) -> Option<Arguments> {
        let settled = self.settled.get(&template_of(ir, definition)?)?;
        let params = self.instances.index.params(ir, definition).into_iter();
        Some(params.map(|param| settled.get(&param.name(ir)).copied()).collect())
    }

    fn erase_settled(&self, ir: &mut Ir) {
        for (&template, users) in &self.users {
            let Some(settled) = self.settled.get(&template) else { continue };
            let params = Vec::from_iter(template.params(ir));
            let args = Vec::from_iter(params.iter().map(|it| settled.get(&it.name(ir)).copied()));
            Pattern::new(ir, template, &args).attach(ir, template.id());
            users.iter().for_each(|&user| substitute(ir, user, settled));
            let erased = params.into_iter().zip(args).filter(|(_, arg)| arg.is_some());
            erased.for_each(|(param, _)| ir.detach(param.id()));
        }
        for user in definitions(ir, self.instances.module.id()) {
            let mut trim = |ir: &mut Ir, ty: Type| {
                let found = self.instances.index.find_struct(ir, user, ty);
                let args = found.and_then(|found| self.settled_arguments(ir, found.symbol));
                args.map_or(ty, |args| with_parameters(ir, ty, unbound(parameters(ir, ty), &args)))
            };
            retype(ir, user, &mut |ir, ty| rebuild(ir, ty, &mut trim));
            for site in Site::all_in(ir, user) {
                let callee = self.instances.generic_callee(ir, site);
                if let Some(args) = callee.and_then(|it| self.settled_arguments(ir, it.symbol)) {
                    site.set_template_args(ir, unbound(site.template_args(ir), &args));
                }
            }
        }
    }
}
