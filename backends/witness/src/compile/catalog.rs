//! What a program's procedures share: trap sites, names, formats and tables, each stored once.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};
use llzk_eval::{self as eval, Hints};
use llzk_field::{Felt, Field};
use llzk_ir::{Interner, LineColumn, Span};
use llzk_runtime::schema::{
    Check, CheckId, ComponentId, ConstraintLabels, Contents, Counts, Entry, FileId, Format,
    FormatId, Labels, Limits, Mention, NamingId, Place, Procedure, ProcedureId, Shape, Table,
    TableId, WireMap, WireRange,
};
use rustc_hash::FxHashMap;

use crate::shapes;

/// The file and the position in it that a span starts at.
pub type Locate<'a> = &'a dyn Fn(Span) -> Option<(&'a str, LineColumn)>;

/// What a program has besides its code.
pub struct Interface {
    pub field: Field,
    pub counts: Counts,
    pub inputs: Vec<Entry>,
    pub outputs: Shape,
    pub wires: WireMap,
    pub order: Vec<WireRange>,
}

#[derive(PartialEq, Eq, Hash)]
struct CheckKey {
    span: Span,
    component: ComponentId,
    message: Option<Arc<str>>,
}

pub struct Catalog<'a> {
    locate: Locate<'a>,
    files: Interner<FileId, &'a str>,
    /// Finding a place takes a search, and an unrolled loop has many checks at one.
    check_ids: FxHashMap<CheckKey, CheckId>,
    checks: PrimaryMap<CheckId, Check>,
    namings: PrimaryMap<NamingId, Shape>,
    pub labels: Labels,
    formats: Interner<FormatId, Format>,
    tables: Interner<TableId, Table>,
}

impl<'a> Catalog<'a> {
    pub fn new(locate: Locate<'a>) -> Self {
        let (files, check_ids, checks, namings, labels, formats, tables) = Default::default();
        Self { locate, files, check_ids, checks, namings, labels, formats, tables }
    }

    pub fn place(&mut self, span: Span) -> Option<Place> {
        let (file, LineColumn { line, column }) = (self.locate)(span)?;
        Some(Place { file: self.files.intern(file), line, column })
    }

    pub fn constraint(&mut self, span: Span, component: eval::ComponentId) -> CheckId {
        self.check(CheckKey { span, component: ComponentId::new(component.index()), message: None })
    }

    pub fn trap(&mut self, span: Span, message: &Arc<str>) -> CheckId {
        self.check(CheckKey {
            span,
            component: ComponentId::default(),
            message: Some(message.clone()),
        })
    }

    fn check(&mut self, key: CheckKey) -> CheckId {
        if let Some(&known) = self.check_ids.get(&key) {
            return known;
        }
        let (place, message) = (self.place(key.span), key.message.as_deref().map(String::from));
        let id = self.checks.push(Check { place, component: key.component, message });
        self.check_ids.insert(key, id);
        id
    }

    /// The same check, for one constraint whose signals it names.
    pub fn mentioning(&mut self, check: CheckId, signals: Vec<Option<Mention>>) -> CheckId {
        let check = self.checks.push(self.checks[check].clone());
        self.labels.constraints.push(ConstraintLabels { check, signals });
        check
    }

    pub fn naming(&mut self, instance: &eval::Shape) -> NamingId {
        self.namings.push(shapes::components(instance))
    }

    pub fn format(&mut self, words: &[Option<Box<str>>]) -> FormatId {
        self.formats.intern(Format {
            words: words.iter().map(|it| it.as_deref().map(String::from)).collect(),
        })
    }

    pub fn table(&mut self, len: u32, cells: Vec<Felt>) -> TableId {
        self.tables.intern(Table { len, cells })
    }

    /// Main is the last of the procedures.
    pub fn finish(
        mut self,
        interface: Interface,
        hints: &Hints,
        procedures: PrimaryMap<ProcedureId, Procedure>,
    ) -> Contents {
        let Interface { field, counts, inputs, outputs, wires, order } = interface;
        let globals =
            hints.globals.values().map(|it| self.table(it.len, it.cells.to_vec())).collect();
        let unscaled = eval::Limits::default();
        let (steps, depth) = (unscaled.steps(hints.signals), unscaled.call_depth());
        Contents {
            field,
            counts,
            system: None,
            limits: Limits { steps, depth, scale: hints.limits.factor() },
            inputs,
            outputs,
            wires,
            order,
            files: self.files.items().map(|&file| file.into()).collect(),
            namings: self.namings,
            labels: self.labels.into(),
            checks: self.checks,
            formats: self.formats.items().cloned().collect(),
            tables: self.tables.items().cloned().collect(),
            globals,
            procedures,
        }
    }
}
