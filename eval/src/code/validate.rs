//! Checking that code read from a file refers only to things that exist.

use super::{Code, Function, Instr, Region, Role, TemplateId, visit_region_registers, walk_region};
use crate::types::{Arg, Ty};

impl Code {
    pub fn is_valid(&mut self) -> bool {
        let mut functions = std::mem::take(&mut self.functions);
        let registers_valid = functions.values_mut().all(Function::registers_are_valid);
        self.functions = functions;
        let has_function = |id| self.functions.is_valid(id);
        registers_valid
            && self
                .types
                .all()
                .all(|ty| !matches!(ty, Ty::Struct(id, _) if !self.structs.is_valid(*id)))
            && self.globals.values().all(|global| self.types.contains(global.ty))
            && self
                .templates
                .values()
                .flat_map(|template| &template.exprs)
                .all(|&id| has_function(id))
            && self.functions.values().all(|function| self.function_is_valid(function))
            && self.structs.values().all(|def| {
                self.has_template(def.template)
                    && def.members.iter().all(|member| self.types.contains(member.ty))
                    && def.functions.is_none_or(|(a, b)| has_function(a) && has_function(b))
            })
    }

    pub fn has_template(&self, template: Option<TemplateId>) -> bool {
        template.is_none_or(|id| self.templates.is_valid(id))
    }

    pub fn args_are_valid(&self, args: &[Arg]) -> bool {
        args.iter().all(|arg| !matches!(arg, Arg::Type(ty) if !self.types.contains(*ty)))
    }

    pub fn function_is_valid(&self, function: &Function) -> bool {
        let mut valid = edges_are_valid(&function.body)
            && self.has_template(function.template)
            && function.params.iter().chain(&function.results).all(|&ty| self.types.contains(ty))
            && match function.role {
                Role::Free => true,
                Role::Compute(id) | Role::Constrain(id) => self.structs.is_valid(id),
            };
        walk_region(&function.body, &mut |instr| valid &= self.instr_is_valid(instr));
        valid
    }

    fn instr_is_valid(&self, instr: &Instr) -> bool {
        match instr {
            Instr::Felt { value, .. } => self.field.is_scalar(**value),
            Instr::Param { ty, .. } | Instr::NewArray { ty, .. } => self.types.contains(*ty),
            Instr::Blank { ty, .. } => self.types.contains(ty.ty),
            Instr::ReadGlobal { global, .. } | Instr::WriteGlobal { global, .. } => {
                self.globals.is_valid(*global)
            }
            Instr::Control(control) => control.kind.regions().all(edges_are_valid),
            Instr::Call(call) => {
                self.functions.is_valid(call.callee)
                    && self.args_are_valid(&call.template_args)
                    && call.results.iter().all(|result| self.types.contains(result.1))
            }
            _ => true,
        }
    }
}

impl Function {
    /// Whether the frame has every register that is used, and no more than there are definitions.
    pub fn registers_are_valid(&mut self) -> bool {
        let (mut valid, mut mentions) = (true, 0);
        visit_region_registers(&mut self.body, &mut |reg, _| {
            valid &= reg.as_u32() < self.registers;
            mentions += 1;
        });
        valid && self.registers <= mentions
    }
}

fn edges_are_valid(region: &Region) -> bool {
    region
        .iter()
        .flat_map(|block| block.end.edges())
        .all(|edge| (edge.block as usize) < region.len())
}
