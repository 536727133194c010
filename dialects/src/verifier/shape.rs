//! The first walk: what op declarations state as data, and where values may be used.

use cranelift_entity::{EntitySet, SecondaryMap};
use llzk_ir::{
    Arity, Attr, AttrKind, BlockId, Ir, OpId, RegionId, Scope, Symbols, Trait, Type, Value,
    ValueDef, ValueOrigin, Verdict, require,
};

use super::Errors;
use super::dominance::{self, MAX_BLOCKS, Step};
use super::fields::Fields;
use crate::{function, scf, type_rules};

pub fn check(
    ir: &Ir,
    symbols: &Symbols,
    fields: &Fields<'_>,
    modules: &[OpId],
    errors: &mut Errors,
) {
    let mut walk = Walk {
        ir,
        symbols,
        fields,
        errors,
        sound_types: EntitySet::new(),
        defined_at: SecondaryMap::new(),
        isolation: 1,
    };
    modules.iter().for_each(|&module| walk.op(module));
}

struct Walk<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    fields: &'a Fields<'a>,
    errors: &'a mut Errors,
    sound_types: EntitySet<Type>,
    /// The `isolation` at which a value was defined, while that definition dominates; otherwise 0.
    defined_at: SecondaryMap<Value, u32>,
    /// One more than the number of isolated ops around the current one.
    isolation: u32,
}

impl Walk<'_> {
    fn op(&mut self, op: OpId) {
        let ir = self.ir;
        let scope = Scope { ir, symbols: self.symbols, root: None, op };
        let verdict = self.own_shape(&scope);
        self.errors.record(verdict);
        if !ir.regions(op).is_empty() {
            let isolated = u32::from(ir.def(op).has(Trait::Isolated));
            self.isolation += isolated;
            ir.regions(op).iter().for_each(|&region| self.region(region));
            self.isolation -= isolated;
        }
    }

    fn region(&mut self, region: RegionId) {
        let blocks = self.ir.blocks(region);
        if blocks.len() > MAX_BLOCKS {
            // The region's owner has been refused.
            return;
        }
        if blocks.len() > 1 {
            let (steps, unreachable) = dominance::walk(self.ir, blocks);
            for step in steps {
                match step {
                    Step::Enter(block) => self.block(block),
                    Step::Leave(block) => self.set_defined(block, 0),
                }
            }
            // Every block dominates one that never runs.
            blocks.iter().for_each(|&block| self.set_defined(block, self.isolation));
            unreachable.into_iter().for_each(|block| self.block(block));
        } else {
            blocks.iter().for_each(|&block| self.block(block));
        }
        blocks.iter().for_each(|&block| self.set_defined(block, 0));
    }

    fn block(&mut self, block: BlockId) {
        let ir = self.ir;
        self.define(ir.arguments(block), self.isolation);
        for op in ir.ops(block) {
            if self.errors.is_full() {
                return;
            }
            self.op(op);
            self.define(ir.results(op), self.isolation);
        }
    }

    fn define(&mut self, values: &[Value], isolation: u32) {
        values.iter().for_each(|&value| self.defined_at[value] = isolation);
    }

    fn set_defined(&mut self, block: BlockId, isolation: u32) {
        let ir = self.ir;
        self.define(ir.arguments(block), isolation);
        ir.ops(block).for_each(|op| self.define(ir.results(op), isolation));
    }

    fn own_shape(&mut self, scope: &Scope<'_>) -> Verdict {
        let &Scope { ir, op, .. } = scope;
        let def = ir.def(op);
        values(scope, "operand", def.operands, ir.operands(op), Ir::operand_group)?;
        values(scope, "result", def.results, ir.results(op), Ir::result_group)?;
        ir.operands(op).iter().try_for_each(|&operand| self.use_of(scope, operand))?;
        ir.types_of(ir.results(op)).try_for_each(|ty| self.sound_type(scope, ty))?;
        for (position, property) in def.properties.iter().enumerate() {
            let (attr, key) = (ir.property(op, position), property.key);
            require!(
                scope,
                (property.accepts)(ir, attr),
                "needs `{key}` to be {}",
                property.summary
            );
            if let Some(&AttrKind::Type(ty)) = attr.map(|attr: Attr| &ir[attr]) {
                self.sound_type(scope, ty)?;
            }
        }
        placement(scope)?;
        for &block in ir.regions(op).iter().flat_map(|&region| ir.blocks(region)) {
            ir.types_of(ir.arguments(block)).try_for_each(|ty| self.sound_type(scope, ty))?;
        }
        (0..ir.regions(op).len()).try_for_each(|position| blocks(scope, position))
    }

    fn use_of(&self, scope: &Scope<'_>, value: Value) -> Verdict {
        let fault = match self.defined_at[value] {
            at if at == self.isolation => return Ok(()),
            0 => "uses a value whose definition does not dominate it",
            _ => "uses a value from outside the function or definition that it is in",
        };
        let definition = match self.ir.origin(value) {
            ValueOrigin::Result(op) => op,
            ValueOrigin::Argument(block) => self.ir.owner(self.ir.region_of(block)),
        };
        Err(scope.error(fault).note(self.ir.span(definition), "the value is defined here"))
    }

    fn sound_type(&mut self, scope: &Scope<'_>, ty: Type) -> Verdict {
        if !self.sound_types.contains(ty) {
            let mut flaw = None;
            type_rules::any_part(self.ir, ty, &mut |part| {
                flaw = type_rules::flaw(self.ir, part).or_else(|| self.fields.flaw(self.ir, part));
                flaw.is_some()
            });
            if let Some(flaw) = flaw {
                return Err(scope.error(format_args!("has a faulty type: {flaw}")));
            }
            self.sound_types.insert(ty);
        }
        Ok(())
    }
}

fn values(
    scope: &Scope<'_>,
    role: &str,
    groups: &[ValueDef],
    all: &[Value],
    group_at: fn(&Ir, OpId, usize) -> &[Value],
) -> Verdict {
    let &Scope { ir, op, .. } = scope;
    let fixed = groups.iter().filter(|group| group.arity == Arity::One).count();
    let (count, variadic) = (all.len(), fixed < groups.len());
    let at_least = if variadic { "at least " } else { "" };
    require!(
        scope,
        count == fixed || variadic && count > fixed,
        "has {count} {role}s, but takes {at_least}{fixed}"
    );
    for (position, ValueDef { name, rule, .. }) in groups.iter().enumerate() {
        let values = if variadic { group_at(ir, op, position) } else { &all[position..=position] };
        for ty in ir.types_of(values) {
            let (wanted, found) = (rule.summary, ir.show(ty));
            require!(scope, (rule.accepts)(ir, ty), "needs `{name}` to be {wanted}, not `{found}`");
        }
    }
    Ok(())
}

fn placement(scope: &Scope<'_>) -> Verdict {
    let &Scope { ir, op, .. } = scope;
    let def = ir.def(op);
    if !def.parents.is_empty() {
        let parent = ir.parent(op).map(|parent| ir.def(parent));
        require!(
            scope,
            def.parents.iter().any(|allowed| Some(allowed()) == parent),
            "must be directly inside `{}`",
            def.parents.iter().map(|allowed| allowed().name).collect::<Vec<_>>().join("` or `")
        );
    }
    if !def.has(Trait::Terminator) {
        return Ok(());
    }
    require!(scope, ir.next_op(op).is_none(), "must be the last op of its block");
    let region = ir.block_of(op).map(|block| ir.region_of(block));
    for &target in ir.successors(op) {
        let home = ir.region_of(target);
        require!(scope, Some(home) == region, "branches out of its region");
        require!(
            scope,
            ir.entry(home) != Some(target),
            "branches to the first block of its region"
        );
    }
    Ok(())
}

fn blocks(scope: &Scope<'_>, position: usize) -> Verdict {
    let &Scope { ir, op, .. } = scope;
    let def = ir.def(op);
    let name = def.regions[position.min(def.regions.len() - 1)];
    let blocks = ir.blocks(ir.regions(op)[position]);
    let may_be_empty = ir.is::<function::FuncDef>(op)
        || ir.is::<crate::func::Func>(op)
        || ir.is::<scf::If>(op) && position == 1;
    require!(scope, may_be_empty || !blocks.is_empty(), "needs a block in `{name}`");
    require!(scope, def.has(Trait::MultiBlock) || blocks.len() < 2, "takes one block in `{name}`");
    require!(scope, blocks.len() <= MAX_BLOCKS, "may have {MAX_BLOCKS} blocks at most in `{name}`");
    if def.has(Trait::NoTerminator) {
        return Ok(());
    }
    for &block in blocks {
        let last = ir.last_op(block);
        require!(
            scope,
            last.is_some_and(|last| ir.def(last).has(Trait::Terminator)),
            "needs a terminator at the end of each block in `{name}`";
            last.unwrap_or(op) => "the block ends here"
        );
    }
    Ok(())
}
