//! Finding what the main struct can reach, and decoding its declarations and types.

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_dialects::builtin::Module;
use llzk_dialects::function::{COMPUTE, CONSTRAIN, FuncDef};
use llzk_dialects::global::GlobalDef;
use llzk_dialects::scalar::{Sort, width_of};
use llzk_dialects::structs::StructDef;
use llzk_dialects::{llzk, poly};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{
    Attr, AttrKind, Diagnostic, Ir, Name, OpId, OpView, Path, Span, Symbols, Type, TypeKind,
};
use rustc_hash::FxHashMap;

use super::decode_function::{Registers, decode_body};
use super::{
    Code, Function, FunctionId, Global, GlobalId, Member, Role, Slot, Struct, StructId, Template,
    TemplateId,
};
use crate::options::Options;
use crate::types::{Arg, Ty, TyId};

pub(super) type Result<T> = std::result::Result<T, Diagnostic>;

/// The entry point of a circuit.
pub struct Main {
    pub ty: TyId,
    pub span: Span,
    pub inputs: Vec<MainInput>,
}

pub struct MainInput {
    pub name: String,
    pub public: bool,
}

/// What the symbols in a type or an op are relative to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub root: OpId,
    pub template: Option<poly::Template>,
}

pub(super) struct Decoder<'ir> {
    pub ir: &'ir Ir,
    pub code: Code,
    /// The op being decoded, for errors.
    pub span: Span,
    symbols: Symbols,
    types: FxHashMap<(Context, Type), TyId>,
    functions: FxHashMap<OpId, FunctionId>,
    structs: FxHashMap<StructDef, StructId>,
    templates: FxHashMap<poly::Template, TemplateId>,
    globals: FxHashMap<GlobalDef, GlobalId>,
    /// The position of each member in its struct, and of each symbol in its template.
    positions: FxHashMap<OpId, u32>,
    pending: Vec<Pending>,
}

/// Declarations get ids at once and contents later, so that recursion needs no stack.
enum Pending {
    Function(FuncDef, FunctionId),
    Expr(poly::Expr, FunctionId),
    Struct(StructDef, StructId),
}

/// Decodes a verified module.
pub fn decode(ir: &Ir, module: Module, options: &Options) -> Result<(Code, Main)> {
    let span = ir.span(module.id());
    let main = options.main.or_else(|| llzk::main_type(ir, module.id())).ok_or_else(|| {
        Diagnostic::error(span, "the module has no `llzk.main` attribute to name the main struct")
    })?;
    let mut decoder = Decoder {
        ir,
        code: Code::new(Field::BN254),
        span,
        symbols: Symbols::new(ir, module.id()),
        types: FxHashMap::default(),
        functions: FxHashMap::default(),
        structs: FxHashMap::default(),
        templates: FxHashMap::default(),
        globals: FxHashMap::default(),
        positions: FxHashMap::default(),
        pending: Vec::new(),
    };
    let context = Context { root: module.id(), template: None };
    let def = decoder.struct_def(context, main)?;
    decoder.code.field = match options.field {
        Some(field) => field,
        None => decoder.named_field(context, def)?,
    };
    let ty = decoder.ty(context, main)?;
    decoder.finish()?;
    Ok((decoder.code, Main { ty, span: ir.span(def.id()), inputs: main_inputs(ir, def) }))
}

fn main_inputs(ir: &Ir, main: StructDef) -> Vec<MainInput> {
    let (Some(compute), Some(constrain)) =
        (main.function(ir, COMPUTE), main.function(ir, CONSTRAIN))
    else {
        return Vec::new();
    };
    let input = |position| {
        let name = compute.arg_name(ir, position).or_else(|| constrain.arg_name(ir, position + 1));
        MainInput {
            name: name.map_or_else(|| format!("arg{position}"), |name| ir[name].to_owned()),
            public: constrain.arg_is_public(ir, position + 1),
        }
    };
    (0..ir.signature(compute.ty(ir)).0.len()).map(input).collect()
}

impl Decoder<'_> {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    pub fn context_of(&self, op: OpId) -> Context {
        let root = self.ir.root_of(op).unwrap_or(op);
        Context { root, template: poly::Template::enclosing(self.ir, op) }
    }

    pub fn resolve<V: OpView>(&self, context: Context, path: Path) -> Result<V> {
        let op = self.symbols.resolve_in(self.ir, context.root, &self.ir[path]);
        op.and_then(|op| self.ir.cast(op)).ok_or_else(|| {
            self.error(format!("`@{}` is not a `{}`", &self.ir[self.ir.leaf(path)], V::def().name))
        })
    }

    fn struct_def(&self, context: Context, ty: Type) -> Result<StructDef> {
        match self.ir[ty] {
            TypeKind::Struct { name, .. } => self.resolve(context, name),
            _ => Err(self.error("expected a struct type")),
        }
    }

    /// The field that main's members name, or else the first that anything names.
    fn named_field(&self, context: Context, main: StructDef) -> Result<Field> {
        let ir = self.ir;
        let in_main = main.members(ir).map(|member| match ir[member.ty(ir)] {
            TypeKind::Array { element, .. } => &ir[element],
            ref other => other,
        });
        let name = in_main.chain(ir.all_types()).find_map(|ty| match ty {
            TypeKind::Felt { field } => *field,
            _ => None,
        });
        name.map_or(Ok(Field::BN254), |name| self.field(context, name))
    }

    fn field(&self, context: Context, name: Name) -> Result<Field> {
        let text = &self.ir[name];
        let roots = self.ir.ancestors(context.root);
        let declared = roots
            .flat_map(|root| llzk::declared_fields(self.ir, root))
            .find(|field| field.0 == name);
        match declared {
            Some((_, prime)) => {
                Field::new(prime).map_err(|why| self.error(format!("field `{text}`: {why}")))
            }
            None => {
                Field::built_in(text).ok_or_else(|| self.error(format!("unknown field `{text}`")))
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        let ir = self.ir;
        let mut registers: Registers = SecondaryMap::new();
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Struct(def, id) => self.code.structs[id] = self.decode_struct(def)?,
                Pending::Function(def, id) => {
                    let mut function = decode_body(self, &mut registers, def.id(), def.body(ir))?;
                    let context = self.context_of(def.id());
                    let (params, results) = ir.signature(def.ty(ir));
                    self.span = function.span;
                    function.params =
                        params.iter().map(|&ty| self.ty(context, ty)).collect::<Result<_>>()?;
                    function.results =
                        results.iter().map(|&ty| self.ty(context, ty)).collect::<Result<_>>()?;
                    function.role = match (def.parent_struct(ir), &ir[def.name(ir)]) {
                        (Some(parent), COMPUTE) => Role::Compute(self.struct_id(parent)),
                        (Some(parent), CONSTRAIN) => Role::Constrain(self.struct_id(parent)),
                        _ => Role::Free,
                    };
                    self.code.functions[id] = function;
                }
                Pending::Expr(def, id) => {
                    self.code.functions[id] =
                        decode_body(self, &mut registers, def.id(), def.body(ir))?;
                }
            }
        }
        Ok(())
    }

    fn decode_struct(&mut self, def: StructDef) -> Result<Struct> {
        let (ir, context) = (self.ir, self.context_of(def.id()));
        let members = def.members(ir).map(|member| {
            self.span = ir.span(member.id());
            let ty = self.ty(context, member.ty(ir))?;
            let symbol = &ir[member.name(ir)];
            let escaped = ir.discardable_attr(member.id(), llzk::ESCAPED);
            Ok(Member {
                name: escaped.and(symbol.strip_prefix('.')).unwrap_or(symbol).into(),
                span: self.span,
                ty,
                public: member.is_public(ir),
                signal: member.signal(ir),
            })
        });
        let members = members.collect::<Result<_>>()?;
        let functions = def.function(ir, COMPUTE).zip(def.function(ir, CONSTRAIN));
        Ok(Struct {
            name: ir[def.name(ir)].into(),
            span: ir.span(def.id()),
            template: context.template.map(|template| self.template_id(template)),
            members,
            remarks: ir.remarks.get(&def.id()).cloned().unwrap_or_default(),
            functions: functions.map(|(a, b)| (self.function_id(a), self.function_id(b))),
        })
    }

    pub fn function_id(&mut self, def: FuncDef) -> FunctionId {
        *self.functions.entry(def.id()).or_insert_with(|| {
            let id = self.code.functions.push(Function::default());
            self.pending.push(Pending::Function(def, id));
            id
        })
    }

    fn struct_id(&mut self, def: StructDef) -> StructId {
        *self.structs.entry(def).or_insert_with(|| {
            self.positions.extend(def.members(self.ir).map(OpView::id).zip(0..));
            let id = self.code.structs.push(Struct::default());
            self.pending.push(Pending::Struct(def, id));
            id
        })
    }

    pub fn template_id(&mut self, def: poly::Template) -> TemplateId {
        let ir = self.ir;
        *self.templates.entry(def).or_insert_with(|| {
            let slots = def.params(ir).map(OpView::id).chain(def.exprs(ir).map(OpView::id));
            self.positions.extend(slots.zip(0..));
            let exprs = def.exprs(ir).map(|expr| {
                let id = self.code.functions.push(Function::default());
                self.pending.push(Pending::Expr(expr, id));
                id
            });
            let (exprs, params) =
                (exprs.collect(), def.params(ir).map(|p| ir[p.name(ir)].into()).collect());
            self.code.templates.push(Template { params, exprs })
        })
    }

    pub fn global_id(&mut self, def: GlobalDef) -> Result<GlobalId> {
        if let Some(&id) = self.globals.get(&def) {
            return Ok(id);
        }
        let ty = self.ty(self.context_of(def.id()), def.ty(self.ir))?;
        let initial = def.initial_value(self.ir).and_then(|attr| {
            let mut scalars = Vec::new();
            let felts = self.leaf_sort(ty) == Some(Sort::Felt);
            self.collect_scalars(attr, felts, &mut scalars).map(|()| scalars.into())
        });
        let id = self.code.globals.push(Global { ty, initial, written: false });
        self.globals.insert(def, id);
        Ok(id)
    }

    fn leaf_sort(&self, ty: TyId) -> Option<Sort> {
        match self.code.types[ty] {
            Ty::Scalar(sort) => Some(sort),
            Ty::Array(_, element) => self.leaf_sort(element),
            _ => None,
        }
    }

    fn collect_scalars(&self, attr: Attr, felts: bool, scalars: &mut Vec<Felt>) -> Option<()> {
        match &self.ir[attr] {
            AttrKind::Array(items) => {
                return items
                    .iter()
                    .try_for_each(|&item| self.collect_scalars(item, felts, scalars));
            }
            AttrKind::Integer { value, .. } if felts => {
                scalars.push(self.code.field.element(value))
            }
            _ => scalars.push(self.constant(attr)?.1),
        }
        Some(())
    }

    /// The value of an integer or felt attribute.
    pub fn constant(&self, attr: Attr) -> Option<(Sort, Felt)> {
        match &self.ir[attr] {
            AttrKind::Felt { value, .. } => Some((Sort::Felt, self.code.field.element(value))),
            AttrKind::Integer { value, ty } => {
                let width = width_of(self.ir, *ty)?;
                Some((Sort::Int(width), width.truncate(i128::try_from(value).ok()? as u64).into()))
            }
            _ => None,
        }
    }

    /// The position of a member in the struct that `ty` names.
    pub fn member_position(&mut self, context: Context, ty: Type, member: Path) -> Result<u32> {
        let def = self.struct_def(context, ty)?;
        self.struct_id(def);
        let member = self.symbols.child(def.id(), self.ir.leaf(member));
        member
            .and_then(|op| self.positions.get(&op).copied())
            .ok_or_else(|| self.error("unknown member"))
    }

    pub fn slot(&mut self, context: Context, name: Name) -> Option<Slot> {
        let template = context.template?;
        self.template_id(template);
        let symbol = self.symbols.child(template.id(), name)?;
        (self.ir.is::<poly::Param>(symbol) || self.ir.is::<poly::Expr>(symbol))
            .then(|| Slot::new(self.positions[&symbol] as usize))
    }

    pub fn ty(&mut self, context: Context, ty: Type) -> Result<TyId> {
        if let Some(&id) = self.types.get(&(context, ty)) {
            return Ok(id);
        }
        let ir = self.ir;
        let decoded = match &ir[ty] {
            TypeKind::Felt { field: Some(name) }
                if self.field(context, *name)? != self.code.field =>
            {
                let (name, prime) = (&ir[*name], self.code.field.prime());
                return Err(self.error(format!(
                    "this uses the field `{name}`, but the circuit's one field has the prime {prime}"
                )));
            }
            TypeKind::Felt { .. } => Ty::Scalar(Sort::Felt),
            TypeKind::Array { dims, element } => {
                let mut nested = self.ty(context, *element)?;
                for &dim in dims.iter().rev() {
                    let level = Ty::Array(self.arg(context, dim)?, nested);
                    nested = self.code.types.intern(level);
                }
                self.code.types[nested].clone()
            }
            TypeKind::Pod { records } => {
                let records =
                    records.iter().map(|r| Ok((ir[r.name].into(), self.ty(context, r.ty)?)));
                Ty::Pod(records.collect::<Result<_>>()?)
            }
            TypeKind::Struct { name, params } => {
                let id = self.struct_id(self.resolve(context, *name)?);
                Ty::Struct(id, self.args(context, params.as_deref().unwrap_or_default())?)
            }
            TypeKind::Var(name) => self.slot(context, *name).map_or(Ty::Unknown, Ty::Var),
            _ => width_of(ir, ty).map_or(Ty::Inert, |width| Ty::Scalar(Sort::Int(width))),
        };
        let id = self.code.types.intern(decoded);
        self.types.insert((context, ty), id);
        Ok(id)
    }

    pub fn args(&mut self, context: Context, attrs: &[Attr]) -> Result<Box<[Arg]>> {
        attrs.iter().map(|&attr| self.arg(context, attr)).collect()
    }

    fn arg(&mut self, context: Context, attr: Attr) -> Result<Arg> {
        let ir = self.ir;
        Ok(match &ir[attr] {
            _ if attr == Attr::WILDCARD => Arg::Unknown,
            AttrKind::Integer { value, .. } => {
                ir.integer(attr).map_or_else(|| Arg::felt(self.code.field.element(value)), Arg::Int)
            }
            AttrKind::Felt { value, .. } => Arg::felt(self.code.field.element(value)),
            AttrKind::Type(ty) => Arg::Type(self.ty(context, *ty)?),
            AttrKind::AffineMap(map) => Arg::Map(map.clone()),
            AttrKind::Symbol(path) => {
                if let [name] = ir[*path]
                    && let Some(slot) = self.slot(context, name)
                {
                    return Ok(Arg::Slot(slot));
                }
                let value = self.resolve::<GlobalDef>(context, *path)?.initial_value(ir);
                let is_number = |&value: &Attr| self.constant(value).is_some();
                value
                    .filter(is_number)
                    .map_or(Ok(Arg::Unknown), |value| self.arg(context, value))?
            }
            _ => Arg::Unknown,
        })
    }
}
