//! How an op declares its custom form.
//!
//! The `syntax:` of an [`op!`](crate::op) is a template of the text after the op's name. The printer
//! copies its literal text exactly, spaces included, and the parser accepts any spacing.
//!
//! | Element | Stands for |
//! |---|---|
//! | `$name` | The operands, property, region or successor of that name |
//! | `@$name` | A string property, written as a symbol |
//! | `type($a)`, `type($a, $b)` | The types of a group of values, or the one type that several share |
//! | `functional-type($a, $b)` | `(operand types) -> result types` |
//! | `attr-dict` | `{...}`: the discardable attributes, and the properties not written elsewhere |
//! | `attr-dict-with-keyword` | The same after `attributes`. An empty one drops the space before it |
//! | `(?` ... `?)` | Text that is there if its first `$name` is |
//! | `custom(name)` | A [`Directive`], which the declaration lists after `using`. It prints its own leading space |

use smallvec::SmallVec;

use crate::{
    Attr, Diagnostic, Ir, Name, OpDef, OpId, Property, RegionId, ShortForm, Span, Type, Value,
};

pub type Parsed<T = ()> = Result<T, Box<Diagnostic>>;

/// A piece of syntax that a template cannot describe.
pub struct Directive {
    pub name: &'static str,
    /// The keys of the attributes that it reads and writes, which `attr-dict` then leaves out.
    pub covers: &'static [&'static str],
    pub read: fn(&mut dyn Reader, &mut Draft) -> Parsed,
    pub write: fn(&mut dyn Writer, &Ir, OpId),
}

/// A value as the text names it: `%name`, or `%name#number`.
#[derive(Clone, Copy)]
pub struct ValueName {
    pub span: Span,
    pub number: u32,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub name: ValueName,
    /// The position of its group in the declaration.
    pub group: usize,
    /// The type that the text says it has.
    pub ty: Option<Type>,
}

/// A block argument that is declared ahead of its region.
#[derive(Clone, Copy)]
pub struct Argument {
    pub name: ValueName,
    pub ty: Type,
}

/// What has been read of an op so far.
pub struct Draft {
    pub def: &'static OpDef,
    pub operands: SmallVec<[Operand; 4]>,
    pub properties: SmallVec<[Option<Attr>; 4]>,
    pub attributes: Vec<(Name, Attr)>,
    pub results: SmallVec<[Type; 4]>,
    /// The arguments of the next region.
    pub arguments: Vec<Argument>,
    pub regions: SmallVec<[RegionId; 2]>,
    pub successors: SmallVec<[crate::BlockId; 2]>,
}

impl Draft {
    pub fn new(def: &'static OpDef) -> Self {
        Self {
            def,
            operands: SmallVec::new(),
            properties: SmallVec::from_elem(None, def.properties.len()),
            attributes: Vec::new(),
            results: SmallVec::new(),
            arguments: Vec::new(),
            regions: SmallVec::new(),
            successors: SmallVec::new(),
        }
    }

    pub fn get<T: Property>(&self, ir: &Ir, key: &str) -> Option<T> {
        T::read(ir, self.properties[self.def.property_position(key)?])
    }

    pub fn set(&mut self, ir: &mut Ir, key: &str, value: impl Property) {
        let position = self.def.property_position(key).expect("the op declares the property");
        self.properties[position] = value.write(ir);
    }

    /// Gives the operands of one group their types, one each.
    pub fn set_types(&mut self, group: usize, types: &[Type], at: Span) -> Parsed {
        let count = self.operands.iter().filter(|operand| operand.group == group).count();
        if count != types.len() {
            return fail(at, format!("{} types are given for {count} operands", types.len()));
        }
        let operands = self.operands.iter_mut().filter(|operand| operand.group == group);
        operands.zip(types).for_each(|(operand, &ty)| operand.ty = Some(ty));
        Ok(())
    }
}

#[cold]
pub fn fail<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Diagnostic::error(span, message)))
}

/// The parser, as a directive sees it.
pub trait Reader {
    fn ir(&mut self) -> &mut Ir;
    /// Where the next token is.
    fn here(&mut self) -> Span;
    /// Whether this punctuation or whole word comes next.
    fn at(&mut self, token: &str) -> bool;
    fn eat(&mut self, token: &str) -> bool;
    /// An error that says what was expected, and what comes instead.
    fn expected(&mut self, what: &str) -> Box<Diagnostic>;
    fn value_name(&mut self) -> Parsed<ValueName>;
    fn symbol_name(&mut self) -> Parsed<Name>;
    /// A bare word, or a string with no type after it.
    fn identifier(&mut self) -> Parsed<Name>;
    fn ty(&mut self, short_form: Option<ShortForm>) -> Parsed<Type>;
    /// An attribute. With a type given, a number has that type and spells none itself.
    fn attribute(&mut self, ty: Option<Type>) -> Parsed<Attr>;
    /// A field element without its `#felt<const ...>`.
    fn felt(&mut self) -> Parsed<Attr>;
    /// `[...]`, as in a struct type.
    fn template_args(&mut self) -> Parsed<Attr>;
    /// `loc(...)`, if it follows, as the location of the argument with this name.
    fn argument_location(&mut self, argument: ValueName) -> Parsed;

    fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The position of the keyword that comes next, if one of them does.
    fn keyword(&mut self, keywords: &[&str]) -> Option<usize> {
        keywords.iter().position(|keyword| self.eat(keyword))
    }

    fn operand(&mut self, draft: &mut Draft, group: usize, ty: Option<Type>) -> Parsed {
        draft.operands.push(Operand { name: self.value_name()?, group, ty });
        Ok(())
    }

    /// Any number of operands, separated by commas. Returns how many.
    fn operands(&mut self, draft: &mut Draft, group: usize) -> Parsed<usize> {
        let before = draft.operands.len();
        let mut more = self.at("%");
        while more {
            self.operand(draft, group, None)?;
            more = self.eat(",");
        }
        Ok(draft.operands.len() - before)
    }
}

impl dyn Reader + '_ {
    /// Items between brackets, separated by commas.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        let mut more = !self.at(close);
        while more {
            items.push(item(self)?);
            more = self.eat(",");
        }
        self.expect(close).map(|()| items)
    }

    /// What follows `->`: one type, or any number in parentheses.
    pub fn result_types(&mut self) -> Parsed<Vec<Type>> {
        if self.at("(") { self.list(["(", ")"], |r| r.ty(None)) } else { Ok(vec![self.ty(None)?]) }
    }

    /// `(types) -> types`, for the operands of one group and the results.
    pub fn functional_type(&mut self, draft: &mut Draft, group: usize) -> Parsed {
        let at = self.here();
        let inputs = self.list(["(", ")"], |r| r.ty(None))?;
        self.expect("->")?;
        draft.results = self.result_types()?.into();
        draft.set_types(group, &inputs, at)
    }
}

/// The printer, as a directive sees it.
pub trait Writer {
    fn text(&mut self, text: &str);
    fn value(&mut self, value: Value);
    /// Declares an argument of the op's next region, whose block then needs no label.
    fn argument(&mut self, value: Value);
    fn symbol_name(&mut self, name: Name);
    fn ty(&mut self, ty: Type);
    fn attribute(&mut self, attr: Attr);
    /// An attribute without the type that follows it.
    fn bare_attribute(&mut self, attr: Attr);
    /// The counterpart of [`Reader::felt`].
    fn felt(&mut self, attr: Attr);
    fn template_args(&mut self, args: &[Attr]);
}

impl dyn Writer + '_ {
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            each(self, item);
        }
    }

    pub fn values(&mut self, values: &[Value]) {
        self.list(values, |w, &value| w.value(value));
    }

    pub fn types(&mut self, ir: &Ir, values: &[Value]) {
        self.list(ir.types_of(values), |w, ty| w.ty(ty));
    }

    /// The counterpart of `result_types` on a [`Reader`].
    pub fn result_types(&mut self, ir: &Ir, results: &[Value]) {
        let bare = ir.is_bare_result(ir.types_of(results));
        self.text(if bare { "" } else { "(" });
        self.types(ir, results);
        self.text(if bare { "" } else { ")" });
    }

    pub fn functional_type(&mut self, ir: &Ir, operands: &[Value], results: &[Value]) {
        self.text("(");
        self.types(ir, operands);
        self.text(") -> ");
        self.result_types(ir, results);
    }
}
