//! Signatures and template arguments, which contracts share with functions.

use llzk_ir::syntax::{Argument, Directive, Draft, Parsed, Reader, Writer, fail};
use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, OpView, Property, Type};

use super::FuncDef;

pub const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];

pub const VISIBILITY: Directive = Directive {
    name: "visibility",
    covers: &[super::VISIBILITY],
    read: |r, draft| {
        if let Some(position) = r.keyword(&VISIBILITIES) {
            let ir = r.ir();
            draft
                .attributes
                .push((ir.name(super::VISIBILITY), ir.string_attr(VISIBILITIES[position])));
        }
        Ok(())
    },
    write: |w, ir, op| {
        if let Some(visibility) = Name::read(ir, ir.discardable_attr(op, super::VISIBILITY)) {
            w.text(" ");
            w.text(&ir[visibility]);
        }
    },
};

/// `(%argument: type {attributes}, ...) -> (type {attributes}, ...)`.
pub const SIGNATURE: Directive = Directive {
    name: "signature",
    covers: &["function_type", "arg_attrs", "res_attrs"],
    read: |r, draft| {
        let inputs = read_arguments(r, draft)?;
        let results = match r.eat("->") {
            true if r.at("(") => r.list(["(", ")"], read_slot)?,
            true => vec![Slot { ty: r.ty(None)?, attributes: None }],
            false => Vec::new(),
        };
        set_signature(r.ir(), draft, &inputs, &results);
        Ok(())
    },
    write: |w, ir, op| {
        let function = FuncDef::assume(op);
        let (inputs, results) = ir.signature(function.ty(ir));
        write_arguments(w, ir, op, slots(ir, inputs, function.arg_attrs(ir)));
        let attributes = function.res_attrs(ir);
        if ir.is_bare_result(results.iter().copied())
            && slots(ir, results, attributes).all(|slot| slot.attributes.is_none())
        {
            w.text(" -> ");
            w.ty(results[0]);
        } else if !results.is_empty() {
            w.text(" -> (");
            w.list(slots(ir, results, attributes), write_slot);
            w.text(")");
        }
    },
};

/// `<[...]>` after a callee, if there are any.
pub const TEMPLATE_ARGS: Directive = Directive {
    name: "template_args",
    covers: &["templateParams"],
    read: |r, draft| {
        if !r.eat("<") {
            return Ok(());
        }
        let args = r.template_args()?;
        draft.set(r.ir(), "templateParams", args);
        r.expect(">")
    },
    write: |w, ir, op| {
        if let Some(args) = ir.property(op, 1) {
            w.text("<");
            w.template_args(ir.elements(args));
            w.text(">");
        }
    },
};

/// An argument or a result in a signature.
#[derive(Clone, Copy)]
pub struct Slot {
    pub ty: Type,
    /// A dictionary that is not empty.
    pub attributes: Option<Attr>,
}

/// Pairs types with an array of dictionaries.
pub fn slots(ir: &Ir, types: &[Type], attributes: Option<Attr>) -> impl Iterator<Item = Slot> {
    let all = attributes.map_or(&[][..], |array| ir.elements(array));
    types.iter().enumerate().map(move |(position, &ty)| Slot {
        ty,
        attributes: all.get(position).copied().filter(|&own| !ir.entries(own).is_empty()),
    })
}

fn read_slot(r: &mut (dyn Reader + '_)) -> Parsed<Slot> {
    let ty = r.ty(None)?;
    let attributes = r.at("{").then(|| r.attribute(None)).transpose()?;
    Ok(Slot { ty, attributes: attributes.filter(|&own| !r.ir().entries(own).is_empty()) })
}

fn write_slot(w: &mut (dyn Writer + '_), Slot { ty, attributes }: Slot) {
    w.ty(ty);
    if let Some(attributes) = attributes {
        w.text(" ");
        w.attribute(attributes);
    }
}

/// Reads arguments in parentheses. If they have names, they are those of the next region.
pub fn read_arguments(r: &mut dyn Reader, draft: &mut Draft) -> Parsed<Vec<Slot>> {
    let at = r.here();
    let inputs = r.list(["(", ")"], |r| {
        if !r.at("%") {
            return read_slot(r);
        }
        let name = r.value_name()?;
        r.expect(":")?;
        let slot = read_slot(r)?;
        draft.arguments.push(Argument { name, ty: slot.ty });
        r.argument_location(name).map(|()| slot)
    })?;
    if ![0, inputs.len()].contains(&draft.arguments.len()) {
        return fail(at, "either every argument has a name, or none has");
    }
    Ok(inputs)
}

pub fn write_arguments(w: &mut dyn Writer, ir: &Ir, op: OpId, slots: impl Iterator<Item = Slot>) {
    let mut values = ir.entry(ir.regions(op)[0]).into_iter().flat_map(|block| ir.arguments(block));
    w.text("(");
    w.list(slots, |w, slot| {
        if let Some(&value) = values.next() {
            w.argument(value);
            w.text(": ");
        }
        write_slot(w, slot);
    });
    w.text(")");
}

pub fn set_signature(ir: &mut Ir, draft: &mut Draft, inputs: &[Slot], results: &[Slot]) {
    let types = |slots: &[Slot]| slots.iter().map(|slot| slot.ty).collect::<Vec<_>>();
    let ty = ir.function_type(&types(inputs), &types(results));
    draft.set(ir, "function_type", ty);
    for (key, slots) in [("arg_attrs", inputs), ("res_attrs", results)] {
        if slots.iter().any(|slot| slot.attributes.is_some()) {
            let empty = ir.dictionary(Vec::new());
            let all = slots.iter().map(|slot| slot.attributes.unwrap_or(empty)).collect();
            let all = ir.attr(AttrKind::Array(all));
            draft.set(ir, key, all);
        }
    }
}
