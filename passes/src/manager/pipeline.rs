//! A list of passes, and its text: `builtin.module(cse, struct.def(canonicalize{top-down=1}))`.

use llzk_dialects::builtin::Module;
use llzk_ir::{OpDef, OpId, OpView, Trait};
use llzk_parser::MAX_NESTING;

use super::options::{split, unknown};
use crate::{Context, Outcome, PASSES, Pass};

#[derive(Default)]
pub struct Pipeline(Vec<Step>);

enum Step {
    Pass(Box<dyn Pass>),
    /// Runs on each op of one kind directly inside the target, or on each isolated one.
    Nested(Option<&'static OpDef>, Pipeline),
}

impl Pipeline {
    pub fn add(&mut self, pass: impl Pass + 'static) {
        self.0.push(Step::Pass(Box::new(pass)));
    }

    pub fn add_named(&mut self, name: &str, options: &str) -> Result<(), String> {
        let Some(pass) = PASSES.iter().find(|pass| pass.name == name) else {
            let names: Vec<_> = PASSES.iter().map(|pass| pass.name).collect();
            return Err(unknown(name, "a pass", &names));
        };
        self.0.push(Step::Pass((pass.configure)(options)?));
        Ok(())
    }

    /// Adds the passes that `text` lists inside `builtin.module(...)` or `any(...)`.
    pub fn add_text(&mut self, text: &str) -> Result<(), String> {
        match nesting(text.trim()) {
            Some(("builtin.module" | "any", list)) => self.add_list(list, Some(Module::def()), 0),
            _ => {
                Err(format!("a pipeline has the form `builtin.module(PASS,...)`, unlike `{text}`"))
            }
        }
    }

    fn add_list(&mut self, list: &str, anchor: Option<&OpDef>, depth: usize) -> Result<(), String> {
        if depth > MAX_NESTING {
            return Err(format!("pipelines may nest {MAX_NESTING} deep at most"));
        }
        for item in split(list, |next| next == ',')? {
            if let Some((name, list)) = nesting(item) {
                let (anchor, mut nested) = (anchor_named(name)?, Self::default());
                nested.add_list(list, anchor, depth + 1)?;
                self.0.push(Step::Nested(anchor, nested));
                continue;
            }
            let (name, options) = item.split_at(item.find('{').unwrap_or(item.len()));
            self.add_named(name.trim(), options)?;
            if let (Some(Step::Pass(pass)), Some(anchor)) = (self.0.last(), anchor)
                && !pass.def().is_local
                && anchor != Module::def()
            {
                return Err(format!("`{name}` runs on modules, not on `{}`", anchor.name));
            }
        }
        Ok(())
    }

    pub fn run(&self, context: &mut Context<'_>) -> Outcome {
        self.run_on(context, &[context.target])
    }

    /// Each pass visits all targets before the next starts, so that it is verified once.
    fn run_on(&self, context: &mut Context<'_>, targets: &[OpId]) -> Outcome {
        for step in &self.0 {
            match step {
                Step::Pass(pass) => run_pass(&**pass, context, targets)?,
                Step::Nested(anchor, nested) => {
                    let ir = &*context.ir;
                    let suits =
                        |def: &OpDef| anchor.map_or(def.has(Trait::Isolated), |it| it == def);
                    let inner = targets.iter().flat_map(|&target| ir.children(target));
                    let inner: Vec<_> = inner.filter(|&op| suits(ir.def(op))).collect();
                    nested.run_on(context, &inner)?;
                }
            }
        }
        Ok(())
    }
}

fn run_pass(pass: &dyn Pass, context: &mut Context<'_>, targets: &[OpId]) -> Outcome {
    let (def, outer) = (pass.def(), (context.module, context.target));
    let outcome = targets.iter().try_for_each(|&target| {
        if !def.is_local && !context.ir.is::<Module>(target) {
            return Ok(());
        }
        (context.module, context.target) =
            (context.ir.enclosing(target).unwrap_or(outer.0), target);
        context.instrumented(pass)
    });
    (context.module, context.target) = outer;
    outcome?;
    if def.is_pipeline { Ok(()) } else { context.verify_after(def.name) }
}

/// The two parts of `name(list)`.
fn nesting(item: &str) -> Option<(&str, &str)> {
    let (name, list) = item.strip_suffix(')')?.split_once('(')?;
    Some((name.trim(), list))
}

fn anchor_named(name: &str) -> Result<Option<&'static OpDef>, String> {
    let anchors = || llzk_dialects::all_ops().filter(|def| def.has(Trait::Isolated));
    let found = anchors().find(|def| def.name == name);
    if found.is_none() && name != "any" {
        let names: Vec<_> = anchors().map(|def| def.name).collect();
        return Err(unknown(name, "an op that passes run on", &names));
    }
    Ok(found)
}
