//! What a call binds the callee's parameters to, and calling an instance in its place.

use llzk_dialects::function::{Call, FuncDef};
use llzk_dialects::unify::{Binding, Side, Unifier, types_unify};
use llzk_dialects::{poly, verif};
use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, Path, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::definitions::{Found, ops_of, property, set_property, template_of};
use super::equations::{Equations, as_type};
use super::instances::{Arguments, Binds, Instances, Origin, is_known, unbound};
use super::types::{self, is_type_parameter, names_in};
use crate::support::fold;

/// How many calls deep [`Instances::deduce`] looks.
const DEDUCTION_DEPTH: u32 = 64;

/// A `function.call` or a `verif.include`.
#[derive(Clone, Copy)]
pub struct Site {
    pub op: OpId,
}

impl Site {
    pub fn new(ir: &Ir, op: OpId) -> Option<Self> {
        (ir.is::<Call>(op) || ir.is::<verif::Include>(op)).then_some(Self { op })
    }

    pub fn all_in(ir: &Ir, definition: OpId) -> Vec<Self> {
        ops_of(ir, definition).into_iter().filter_map(|op| Self::new(ir, op)).collect()
    }

    pub fn callee(self, ir: &Ir) -> Path {
        property(ir, self.op, "callee").expect("a site has a callee")
    }

    pub fn args(self, ir: &Ir) -> &[Value] {
        ir.operand_group(self.op, 0)
    }

    pub fn template_args(self, ir: &Ir) -> &[Attr] {
        property(ir, self.op, "templateParams").map_or(&[], |args| ir.elements(args))
    }

    pub fn set_template_args(self, ir: &mut Ir, args: Vec<Attr>) {
        set_property(ir, self.op, "templateParams", (!args.is_empty()).then_some(args));
    }
}

/// The type of a function or a contract.
pub fn signature_of(ir: &Ir, callee: OpId) -> Option<Type> {
    property(ir, callee, "function_type")
}

/// All that a site says about one parameter, in the caller's terms.
#[derive(Clone, Default)]
pub struct Evidence {
    explicit: Option<Attr>,
    implied: Vec<Attr>,
    is_contradictory: bool,
}

impl Evidence {
    pub fn explicit(arg: Attr) -> Self {
        Self { explicit: Some(arg), ..Self::default() }
    }

    pub fn all(&self) -> impl Iterator<Item = Attr> {
        self.explicit.into_iter().chain(self.implied.iter().copied())
    }

    /// Drops an explicit type variable that is only a part of what the site's types ask for.
    fn drop_circular(&mut self, ir: &mut Ir) -> Option<()> {
        let given = as_type(ir, self.explicit?)?;
        let TypeKind::Var(name) = ir[given] else { return None };
        let wraps = |ty| ty != given && names_in(ir, ty).any(|it| it == name);
        let is_circular =
            self.implied.iter().any(|&it| matches!(ir[it], AttrKind::Type(ty) if wraps(ty)));
        is_circular.then(|| self.explicit = None)
    }

    /// Whether the types at the site ask for two different arguments.
    fn disagrees(&self, ir: &Ir) -> bool {
        let mut known = self.implied.iter().copied().filter(|&arg| is_known(ir, arg));
        let first = known.next();
        self.is_contradictory || first.is_some_and(|first| known.any(|it| !agree(ir, first, it)))
    }

    /// The argument, if it is known. A size in the types counts for more than an explicit number.
    pub fn verdict(&self, ir: &Ir) -> Option<Attr> {
        let implied = self.implied.iter().copied().find(|&arg| is_known(ir, arg));
        let implied = implied.filter(|_| !self.disagrees(ir));
        let stands = |&arg: &Attr| {
            is_known(ir, arg)
                && implied.is_none_or(|it| fold::number(ir, it) == fold::number(ir, arg))
        };
        self.explicit.filter(stands).or(implied)
    }
}

fn agree(ir: &Ir, a: Attr, b: Attr) -> bool {
    match (&ir[a], &ir[b]) {
        (&AttrKind::Type(a), &AttrKind::Type(b)) => types_unify(ir, a, b),
        _ => fold::number(ir, a) == fold::number(ir, b),
    }
}

impl Instances {
    /// The callee of a site, if that is directly inside a template.
    pub fn generic_callee(&self, ir: &Ir, site: Site) -> Option<Found> {
        let found = self.index.find(ir, site.op, site.callee(ir))?;
        template_of(ir, found.symbol).map(|_| found)
    }

    /// The evidence for each of the callee's parameters, with its types unfolded.
    pub fn evidence(&self, ir: &mut Ir, site: Site, callee: &Found) -> Vec<Evidence> {
        let params = self.index.params(ir, callee.symbol);
        let mut all: FxHashMap<Name, Evidence> = FxHashMap::default();
        for (param, arg) in params.iter().zip(site.template_args(ir).to_vec()) {
            let arg = types::map_attr(ir, arg, &mut |ir, ty| self.unfold(ir, site.op, ty));
            all.entry(param.name(ir)).or_default().explicit = Some(arg);
        }
        let (inputs, outputs) = ir.signature(signature_of(ir, callee.symbol).unwrap_or(Type::I1));
        let actual = ir.types_of(site.args(ir)).chain(ir.types_of(ir.results(site.op)));
        for (declared, actual) in Vec::from_iter(inputs.iter().chain(outputs).copied().zip(actual))
        {
            let declared = types::add_prefix(ir, declared, &callee.prefix);
            let [declared, actual] = [declared, actual].map(|ty| self.unfold(ir, site.op, ty));
            let mut unifier = Unifier::new(ir).recording();
            unifier.types(declared, actual);
            // The unifier passes over a name that both sides share.
            let shared = |name| names_in(ir, actual).find(|&it| it == name).map(Binding::Name);
            let bound = |name| Some((name, unifier.binding(Side::Left, name).or(shared(name))?));
            for (name, binding) in Vec::from_iter(names_in(ir, declared).filter_map(bound)) {
                let evidence = all.entry(name).or_default();
                match binding {
                    Binding::Type(ty) => evidence.implied.push(ir.attr(AttrKind::Type(ty))),
                    Binding::Value(value) => evidence.implied.push(value),
                    Binding::Name(name) => evidence.implied.push(types::symbol(ir, name)),
                    Binding::Conflict => evidence.is_contradictory = true,
                }
            }
        }
        all.values_mut().for_each(|evidence| _ = evidence.drop_circular(ir));
        params.iter().map(|param| all.remove(&param.name(ir)).unwrap_or_default()).collect()
    }

    /// Makes the calls in a definition go to instances of the functions in templates.
    pub fn instantiate_calls(&mut self, ir: &mut Ir, definition: OpId) {
        for site in Site::all_in(ir, definition) {
            if self.binds == Binds::TypesOnly || ir.is::<Call>(site.op) {
                self.instantiate_call(ir, site);
            }
        }
    }

    fn instantiate_call(&mut self, ir: &mut Ir, site: Site) -> Option<()> {
        let callee = self.generic_callee(ir, site)?;
        let evidence = self.evidence(ir, site, &callee);
        let mut args = self.verdicts(ir, &evidence, &callee);
        if self.binds == Binds::TypesOnly {
            self.require_types(ir, site, &callee, &evidence, &args)?;
        } else if args.iter().zip(site.template_args(ir)).any(|it| it == (&None, &Attr::WILDCARD)) {
            args = self.deduce(ir, Origin { definition: callee.symbol, args }, 0);
        }
        for arg in args.iter_mut().flatten() {
            *arg =
                types::map_attr(ir, *arg, &mut |ir, ty| self.instance_type(ir, callee.symbol, ty));
        }
        let instance = self.instantiate(ir, callee.symbol, &args)?;
        let path = callee.path_to(ir, instance);
        set_property(ir, site.op, "callee", path);
        site.set_template_args(ir, unbound(site.template_args(ir), &args));
        Some(())
    }

    fn verdicts(&self, ir: &mut Ir, evidence: &[Evidence], callee: &Found) -> Arguments {
        evidence
            .iter()
            .map(|it| it.verdict(ir).and_then(|it| self.argument(ir, it, callee)))
            .collect()
    }

    /// `Some` if each type parameter has an argument. Refuses one that is given two.
    fn require_types(
        &mut self,
        ir: &Ir,
        site: Site,
        callee: &Found,
        evidence: &[Evidence],
        args: &Arguments,
    ) -> Option<()> {
        let params = self.index.params(ir, callee.symbol).into_iter().zip(evidence).zip(args);
        let mut is_complete = true;
        for ((param, evidence), arg) in params.filter(|it| is_type_parameter(ir, it.0.0)) {
            if evidence.disagrees(ir) {
                let why = format!("this gives `{}` two different types", ir.show(param.name(ir)));
                self.budget.refuse(ir, site.op, why);
            }
            is_complete &= arg.is_some();
        }
        is_complete.then_some(())
    }

    /// Adds the type arguments that follow from the casts in a function and in those that it calls.
    fn deduce(&mut self, ir: &mut Ir, call: Origin, depth: u32) -> Arguments {
        if let Some(known) = self.deduced.get(&call) {
            return known.clone();
        }
        let Origin { definition: function, args } = call.clone();
        if depth > DEDUCTION_DEPTH || !ir.is::<FuncDef>(function) {
            return args;
        }
        self.deduced.insert(call.clone(), args.clone());
        let mut equations = Equations::default();
        for op in ops_of(ir, function) {
            if ir.is::<poly::UnifiableCast>(op) {
                equations.add_cast(ir, op);
            }
            let Some(site) = Site::new(ir, op) else { continue };
            let Some(callee) = self.generic_callee(ir, site) else { continue };
            let evidence = self.evidence(ir, site, &callee);
            let args = self.verdicts(ir, &evidence, &callee);
            let args = self.deduce(ir, Origin { definition: callee.symbol, args }, depth + 1);
            for (evidence, arg) in evidence.iter().zip(args) {
                let Some(ty) = arg.and_then(|arg| as_type(ir, arg)) else { continue };
                let ty = types::add_prefix(ir, ty, &callee.prefix);
                evidence.all().for_each(|given| _ = equations.add_argument(ir, given, ty, op));
            }
        }
        let params = self.index.params(ir, function);
        let mut known = self.bindings(ir, function, &args);
        let variables = params.iter().map(|param| param.name(ir)).collect();
        let deduced = match equations.solve(ir, &variables, &mut known) {
            Ok(()) => params.iter().map(|param| known.get(&param.name(ir)).copied()).collect(),
            Err(_) => args,
        };
        let deduced = Vec::from_iter(deduced.iter().map(|it| it.filter(|&it| is_known(ir, it))));
        self.deduced.insert(call, deduced.clone());
        deduced
    }
}
