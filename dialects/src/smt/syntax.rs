use std::fmt::Write;

use llzk_ir::syntax::{Directive, Draft, Parsed, Reader, Writer, fail};
use llzk_ir::{Attr, AttrKind, Ir, OpId, OpView, Property, SmtSort, Type, TypeKind};

use super::bits::type_width;
use super::{Count, DeclareFun, ForAll, Keyword, Numeral, Repeat, SetInfo, atom_flaw};

/// With its sign, a numeral must fit the widest integer type.
const NUMERAL_BITS: u64 = 4095;
const INFO_DEPTH: usize = 64;

/// A string, if there is one.
pub const NAME: Directive = Directive {
    name: "name",
    covers: &["namePrefix"],
    read: |r, draft| {
        let name = r.at("\"").then(|| r.identifier()).transpose()?;
        draft.set(r.ir(), "namePrefix", name);
        Ok(())
    },
    write: |w, ir, op| {
        if let Some(name) = ir.property(op, 0) {
            w.text(" ");
            w.bare_attribute(name);
        }
    },
};

/// What MLIR makes of the name as that of a value.
pub fn declared_name(ir: &Ir, op: DeclareFun, out: &mut String) {
    let name = op.name(ir).map_or("", |name| &ir[name]);
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        out.push('_');
    }
    for byte in name.bytes() {
        match byte {
            b' ' => out.push('_'),
            _ if byte.is_ascii_alphanumeric() || b"$._-".contains(&byte) => out.push(byte.into()),
            _ => _ = write!(out, "{byte:X}"),
        }
    }
}

pub const NUMERAL: Directive = Directive {
    name: "value",
    covers: &["value"],
    read: |r, draft| read_numeral(r).map(|value| draft.set(r.ir(), "value", value)),
    write: |w, ir, op| {
        w.text(" ");
        write_numeral(w, ir, ir.property(op, 0));
    },
};

fn read_numeral(r: &mut dyn Reader) -> Parsed<Numeral> {
    let (at, attr) = (r.here(), r.attribute(Some(Type::FELT))?);
    match &r.ir()[attr] {
        AttrKind::Felt { value, .. } if value.bits() <= NUMERAL_BITS => Ok(Numeral(value.clone())),
        _ => fail(at, format!("expected an integer of at most {NUMERAL_BITS} bits")),
    }
}

fn write_numeral(w: &mut dyn Writer, ir: &Ir, attr: Option<Attr>) {
    Numeral::read(ir, attr).into_iter().for_each(|number| w.text(&number.0.to_string()));
}

pub const COUNT: Directive = Directive {
    name: "count",
    covers: &["count"],
    read: |r, draft| read_count(r).map(|count| draft.properties[0] = count.write(r.ir())),
    write: NUMERAL.write,
};

pub const LOW_BIT: Directive = Directive { covers: &["lowBit"], ..COUNT };

fn read_count(r: &mut dyn Reader) -> Parsed<Count> {
    let (at, number) = (r.here(), r.attribute(Some(Type::INDEX))?);
    let count = Count::read(r.ir(), Some(number));
    count.map_or_else(|| fail(at, format!("expected {}", Count::SUMMARY)), Ok)
}

/// `: type`, which all operands have.
pub const SHARED_TYPE: Directive = Directive {
    name: "type",
    covers: &[],
    read: |r, draft| read_shared_type(r, draft).map(drop),
    write: |w, ir, op| {
        w.text(" : ");
        w.types(ir, &ir.operands(op)[..1]);
    },
};

fn read_shared_type(r: &mut dyn Reader, draft: &mut Draft) -> Parsed<Type> {
    r.expect(":")?;
    let ty = r.ty(None)?;
    draft.operands.iter_mut().for_each(|operand| operand.ty = Some(ty));
    Ok(ty)
}

/// `3 times %x`. The count is kept as the width of the result, for [`REPEATED_TYPE`] to multiply.
pub const TIMES: Directive = Directive {
    name: "times",
    covers: &[],
    read: |r, draft| {
        let Count(count) = read_count(r)?;
        draft.results.push(r.ir().ty(TypeKind::Smt(SmtSort::BitVector(count))));
        r.expect("times")?;
        r.operand(draft, 0, None)
    },
    write: |w, ir, op| {
        w.text(&format!(" {} times ", Repeat::assume(op).count(ir)));
        w.value(ir.operands(op)[0]);
    },
};

pub const REPEATED_TYPE: Directive = Directive {
    read: |r, draft| {
        let (at, input) = (r.here(), read_shared_type(r, draft)?);
        let ir = r.ir();
        let factors = type_width(ir, input).zip(type_width(ir, draft.results[0]));
        let Some(width @ 1..) = factors.and_then(|(width, count)| width.checked_mul(count)) else {
            return fail(at, "the result must be a bit vector of 1 to 2^32 - 1 bits");
        };
        draft.results[0] = ir.ty(TypeKind::Smt(SmtSort::BitVector(width)));
        Ok(())
    },
    ..SHARED_TYPE
};

pub const SIGNED: Directive = Directive {
    name: "signed",
    covers: &["is_signed"],
    read: |r, draft| {
        draft.properties[0] = r.eat("signed").then_some(Attr::UNIT);
        Ok(())
    },
    write: |w, ir, op| w.text(ir.property(op, 0).map_or("", |_| " signed")),
};

/// `["x", "y"] no_pattern weight 2`, each part of which is optional.
pub const BINDER: Directive = Directive {
    name: "binder",
    covers: &["weight", "noPattern", "boundVarNames"],
    read: |r, draft| {
        let names = r.at("[").then(|| r.attribute(None)).transpose()?;
        let no_pattern = r.eat("no_pattern");
        let weight = r.eat("weight").then(|| read_count(r)).transpose()?;
        draft.set(r.ir(), "boundVarNames", names);
        draft.set(r.ir(), "noPattern", no_pattern);
        draft.set(r.ir(), "weight", weight.filter(|weight| weight.0 > 0));
        Ok(())
    },
    write: write_binder,
};

fn write_binder(w: &mut dyn Writer, ir: &Ir, op: OpId) {
    if let Some(names) = ir.property(op, 2) {
        w.text(" ");
        w.attribute(names);
    }
    let quantifier = ForAll::assume(op);
    w.text(if quantifier.no_pattern(ir) { " no_pattern" } else { "" });
    if let Some(Count(weight)) = quantifier.weight(ir) {
        w.text(&format!(" weight {weight}"));
    }
}

/// A keyword in quotes, and a value as SMT-LIB writes it.
pub const INFO: Directive = Directive {
    name: "info",
    covers: &["key", "value"],
    read: |r, draft| {
        let (at, quoted) = (r.here(), r.identifier()?);
        let ir = r.ir();
        let Some(key) = ir[quoted].strip_prefix(':').map(str::to_owned) else {
            return fail(at, "the key must start with `:`");
        };
        let key = atom_flaw(&key).map_or_else(|| Ok(ir.name(&key)), |flaw| fail(at, flaw))?;
        draft.set(ir, "key", Keyword(key));
        read_info(r, 0).map(|value| draft.set(r.ir(), "value", value))
    },
    write: |w, ir, op| {
        let info = SetInfo::assume(op);
        w.text(&format!(" \":{}\" ", &ir[info.key(ir).0]));
        write_info(w, ir, info.value(ir));
    },
};

fn read_info(r: &mut dyn Reader, depth: usize) -> Parsed<Attr> {
    let kind = if r.eat("(") {
        if depth == INFO_DEPTH {
            return fail(r.here(), format!("lists may nest {INFO_DEPTH} deep at most"));
        }
        let mut items = Vec::new();
        while !r.eat(")") {
            items.push(read_info(r, depth + 1)?);
        }
        AttrKind::Array(items.into())
    } else if let Some(truth) = r.keyword(&["false", "true"]) {
        return Ok(r.ir().bool_attr(truth == 1));
    } else if r.at("\"") {
        AttrKind::String { text: r.identifier()?, ty: None }
    } else if ["-", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9"].iter().any(|it| r.at(it)) {
        let number = read_numeral(r)?.write(r.ir());
        return Ok(number.expect("a numeral is always stored"));
    } else if r.eat(":") {
        AttrKind::SmtKeyword(r.identifier()?)
    } else {
        AttrKind::SmtSymbol(r.identifier()?)
    };
    Ok(r.ir().attr(kind))
}

fn write_info(w: &mut dyn Writer, ir: &Ir, value: Attr) {
    match &ir[value] {
        AttrKind::Array(items) => {
            w.text("(");
            for (position, &item) in items.iter().enumerate() {
                w.text(if position > 0 { " " } else { "" });
                write_info(w, ir, item);
            }
            w.text(")");
        }
        &AttrKind::SmtKeyword(name) => w.text(&format!(":{}", &ir[name])),
        &AttrKind::SmtSymbol(name) => w.text(&ir[name]),
        AttrKind::Integer { ty, .. } if *ty != Type::I1 => write_numeral(w, ir, Some(value)),
        _ => w.bare_attribute(value),
    }
}
