//! The custom form: following an op's template, and serving its directives.

use llzk_ir::syntax::Writer;
use llzk_ir::{Attr, Name, OpId, Property, Type, Value};

use super::{Printer, discardable, properties};
use crate::format::{Element, Format, Group};

impl Printer<'_> {
    pub(super) fn custom_form(&mut self, op: OpId, format: &Format, elements: &[Element]) {
        let ir = self.ir;
        for element in elements {
            match *element {
                Element::Text { text, .. } => self.text(text),
                Element::Operands(group) => self.writer().values(ir.operand_group(op, group)),
                Element::Property(at) => {
                    ir.property(op, at).into_iter().for_each(|attr| self.attribute(attr))
                }
                Element::SymbolName(at) => {
                    Name::read(ir, ir.property(op, at))
                        .into_iter()
                        .for_each(|name| self.symbol_name(name));
                }
                Element::Region(position) => {
                    let repeats = position == format.def.fixed_regions();
                    self.region(ir.regions(op)[position]);
                    for &region in ir.regions(op)[position + 1..].iter().filter(|_| repeats) {
                        self.text(", ");
                        self.region(region);
                    }
                }
                Element::Successor(position) => self.label(ir.successors(op)[position]),
                Element::Types(ref groups) => {
                    let values = match groups[0] {
                        Group::Operands(group) => ir.operand_group(op, group),
                        Group::Results(group) => ir.result_group(op, group),
                    };
                    match (values, groups[0].def(format.def).rule.short_form) {
                        (&[value], Some(_)) => self.short_type(ir.type_of(value)),
                        _ => self.writer().types(ir, values),
                    }
                }
                Element::FunctionalType(group) => {
                    self.writer().functional_type(ir, ir.operand_group(op, group), ir.results(op));
                }
                Element::Attributes { keyword } => {
                    let all = properties(ir, op).chain(discardable(ir, op));
                    let rest = all.filter(|(key, _)| !format.covered.contains(key)).collect();
                    self.dictionary([if keyword { " attributes {" } else { " {" }, "}"], rest);
                }
                Element::Optional(ref inner) if self.has_anchor(op, inner) => {
                    self.custom_form(op, format, inner)
                }
                Element::Optional(_) => {}
                Element::Custom(directive) => (directive.write)(self, ir, op),
            }
        }
    }

    fn has_anchor(&self, op: OpId, elements: &[Element]) -> bool {
        let ir = self.ir;
        let present = elements.iter().find_map(|element| match *element {
            Element::Operands(group) => Some(!ir.operand_group(op, group).is_empty()),
            Element::Property(at) | Element::SymbolName(at) => Some(ir.property(op, at).is_some()),
            Element::Region(position) => {
                Some(ir.regions(op).get(position).is_some_and(|&it| ir.entry(it).is_some()))
            }
            Element::Types(_) => Some(!ir.results(op).is_empty()),
            _ => None,
        });
        present == Some(true)
    }

    /// A type without its name, if it has a `<...>`.
    fn short_type(&mut self, ty: Type) {
        self.copy_type(ty, |spelling| spelling.find('<').unwrap_or(0));
    }

    /// Writes a type's spelling from the position that `start` finds in it.
    fn copy_type(&mut self, ty: Type, start: impl Fn(&str) -> usize) {
        let (out, spellings) = (self.speller.out.len(), &mut self.spellings);
        if spellings[ty].is_empty() {
            spellings[ty] = self.speller.ty(ty).out.split_off(out);
        }
        self.speller.text(&spellings[ty][start(&spellings[ty])..]);
    }
}

impl Writer for Printer<'_> {
    fn text(&mut self, text: &str) {
        self.speller.text(text);
    }

    fn value(&mut self, value: Value) {
        self.speller.text(self.names.value(value));
    }

    fn argument(&mut self, value: Value) {
        self.arguments_declared = true;
        self.value(value);
    }

    fn symbol_name(&mut self, name: Name) {
        self.speller.symbol_name(name);
    }

    fn ty(&mut self, ty: Type) {
        self.copy_type(ty, |_| 0);
    }

    fn attribute(&mut self, attr: Attr) {
        self.speller.attribute(attr);
    }

    fn bare_attribute(&mut self, attr: Attr) {
        self.speller.bare_attribute(attr);
    }

    fn felt(&mut self, attr: Attr) {
        self.speller.felt(attr);
    }

    fn template_args(&mut self, args: &[Attr]) {
        self.speller.template_args(args);
    }
}
