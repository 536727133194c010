//! The custom form: following an op's template, and serving its directives.

use llzk_ir::syntax::{Draft, Parsed, Reader, ValueName};
use llzk_ir::{
    Arity, Attr, Builder, Diagnostic, Ir, Name, Position, Property, ShortForm, Span, Trait, Type,
};
use smallvec::SmallVec;

use super::Parser;
use crate::format::{Element, Format, Group};
use crate::terms::Reading;

impl Parser<'_, '_> {
    /// `start` is where the op's name is.
    pub(super) fn custom_form(
        &mut self,
        format: &Format,
        elements: &[Element],
        draft: &mut Draft,
        start: Span,
    ) -> Parsed {
        for element in elements {
            match *element {
                Element::Text { ref tokens, .. } => {
                    tokens.iter().try_for_each(|token| self.expect(token))?
                }
                Element::Operands(group) => match draft.def.operands[group].arity {
                    Arity::One => self.operand(draft, group, None)?,
                    Arity::Many => _ = self.operands(draft, group)?,
                },
                Element::Property(position) => {
                    draft.properties[position] = Some(self.attribute(None)?)
                }
                Element::SymbolName(position) => {
                    draft.properties[position] = self.symbol_name()?.write(self.ir)
                }
                Element::Region(position) => {
                    self.body(draft, start)?;
                    while position == draft.def.fixed_regions() && self.eat(",") {
                        self.body(draft, start)?;
                    }
                }
                Element::Successor(_) => draft.successors.push(self.label()?.block),
                Element::Types(ref groups) => self.types(groups, draft)?,
                Element::FunctionalType(group) => {
                    (self as &mut dyn Reader).functional_type(draft, group)?
                }
                Element::Attributes { keyword } => {
                    if if keyword { self.eat("attributes") } else { self.at("{") } {
                        self.attributes(draft, &format.covered)?;
                    }
                }
                Element::Optional(ref inner) if self.at_start_of(inner) => {
                    self.custom_form(format, inner, draft, start)?;
                }
                Element::Optional(_) => {}
                Element::Custom(directive) => (directive.read)(self, draft)?,
            }
        }
        Ok(())
    }

    fn at_start_of(&self, elements: &[Element]) -> bool {
        let first = elements.iter().find_map(|element| match element {
            Element::Text { tokens, .. } => tokens.first().copied(),
            Element::SymbolName(_) => Some("@"),
            Element::Region(_) => Some("{"),
            _ => Some("%"),
        });
        first.is_some_and(|token| self.cursor.at(token))
    }

    fn types(&mut self, groups: &[Group], draft: &mut Draft) -> Parsed {
        let (at, is_variadic) = (self.cursor.mark(), groups[0].is_variadic(draft.def));
        let mut types = SmallVec::<[Type; 4]>::new();
        let mut more = !is_variadic || !self.at(")");
        while more {
            types.push(self.ty(groups[0].def(draft.def).rule.short_form)?);
            more = is_variadic && self.eat(",");
        }
        for &group in groups {
            match group {
                Group::Operands(group) => draft.set_types(group, &types, at)?,
                Group::Results(_) => draft.results.extend_from_slice(&types),
            }
        }
        Ok(())
    }

    /// A region that has at least one block, and the terminator that the text may leave out.
    fn body(&mut self, draft: &mut Draft, op_start: Span) -> Parsed {
        let region = self.region(&std::mem::take(&mut draft.arguments))?;
        let ir = &mut *self.ir;
        let last = ir.blocks(region).last().copied().unwrap_or_else(|| ir.add_block(region, &[]));
        if let Some(end) = draft.def.implicit_end.map(|def| def())
            && !ir.last_op(last).is_some_and(|op| ir.def(op).has(Trait::Terminator))
        {
            Builder::new(ir, Position::End(last), op_start).build(end, &[&[]], &[], &[]);
        }
        draft.regions.push(region);
        Ok(())
    }
}

impl Reader for Parser<'_, '_> {
    fn ir(&mut self) -> &mut Ir {
        self.ir
    }

    fn here(&mut self) -> Span {
        self.cursor.here()
    }

    fn at(&mut self, token: &str) -> bool {
        self.cursor.at(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.cursor.eat(token)
    }

    fn expected(&mut self, what: &str) -> Box<Diagnostic> {
        self.cursor.expected(what)
    }

    fn value_name(&mut self) -> Parsed<ValueName> {
        let span = self.bare_value_name()?;
        let is_numbered = self.cursor.mark().start == span.end && self.eat("#");
        Ok(ValueName { span, number: if is_numbered { self.cursor.number()? } else { 0 } })
    }

    fn symbol_name(&mut self) -> Parsed<Name> {
        if !self.eat("@") {
            return Err(self.expected("a symbol such as `@name`"));
        }
        Ok(self.ir.name(&self.cursor.identifier("a name after `@`")?))
    }

    fn identifier(&mut self) -> Parsed<Name> {
        Ok(self.ir.name(&self.cursor.identifier("a name")?))
    }

    fn ty(&mut self, short_form: Option<ShortForm>) -> Parsed<Type> {
        self.terms.ty(self.ir, self.cursor.type_term()?, short_form)
    }

    fn attribute(&mut self, ty: Option<Type>) -> Parsed<Attr> {
        let term = self.cursor.attribute_term(ty.is_none())?;
        self.terms.attribute(self.ir, term, Reading::Attribute(ty))
    }

    fn felt(&mut self) -> Parsed<Attr> {
        self.terms.attribute(self.ir, self.cursor.attribute_term(true)?, Reading::Felt)
    }

    fn template_args(&mut self) -> Parsed<Attr> {
        self.terms.attribute(self.ir, self.cursor.attribute_term(true)?, Reading::TemplateArgs)
    }

    fn argument_location(&mut self, argument: ValueName) -> Parsed {
        let location = self.location()?;
        self.argument_locations.extend(location.map(|term| (argument.span, term)));
        Ok(())
    }
}
