//! The words and literals of SMT-LIB 2.7.

use llzk_dialects::smt::{self, Numeral, Order, Truth};
use llzk_ir::{Attr, AttrKind, BigInt, Ir, OpId, Property, match_op};

/// The reserved words and commands that a name could spell, and the theories' symbols. A solver
/// would refuse to declare one again, or worse, take the new one for it.
const RESERVED: &str = "_ as BINARY DECIMAL exists forall HEXADECIMAL lambda let match NUMERAL par STRING \
    assert echo exit pop push reset true false not and or xor distinct ite abs div mod select store \
    Array BitVec Bool Int Real String const ubv_to_int sbv_to_int ff.add ff.mul bvnot bvneg bvand bvor \
    bvxor bvadd bvmul bvudiv bvsdiv bvurem bvsrem bvsmod bvshl bvlshr bvashr bvslt bvsle bvsgt bvsge \
    bvult bvule bvugt bvuge";

/// A name as a simple symbol.
pub fn symbol(name: &str) -> String {
    if name.is_empty() {
        return "tmp".into();
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    let symbol = name.replace(|c| !is_plain(c), "_");
    // Solvers keep the symbols that start with a dot for themselves.
    let is_barred = symbol.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        || symbol
            .strip_prefix("ff")
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        || RESERVED.split(' ').any(|word| word == symbol);
    if is_barred { format!("_{symbol}") } else { symbol }
}

/// The name for a symbol that takes arguments. Upstream leaves `concat` to those that take none.
pub fn of_function(name: &str) -> &str {
    if name == "concat" { "_concat" } else { name }
}

pub fn integer(value: &BigInt) -> String {
    if *value < BigInt::ZERO { format!("(- {})", value.magnitude()) } else { value.to_string() }
}

/// An integer or truth value, if that is what the attribute is.
pub fn literal(ir: &Ir, attr: Attr) -> Option<String> {
    let truth = Truth::read(ir, Some(attr)).map(|truth| truth.0.to_string());
    truth.or_else(|| Some(integer(&Numeral::read(ir, Some(attr))?.0)))
}

pub fn bit_vector(value: &BigInt, width: u64) -> String {
    let bits: BigInt = value & ((BigInt::from(1) << width) - 1);
    match width as usize {
        width if width.is_multiple_of(4) => format!("#x{bits:0digits$x}", digits = width / 4),
        width => format!("#b{bits:0width$b}"),
    }
}

/// The value of a `set-info`.
pub fn info(ir: &Ir, value: Attr) -> String {
    match ir[value] {
        AttrKind::SmtKeyword(name) => format!(":{}", &ir[name]),
        AttrKind::SmtSymbol(name) => ir[name].to_owned(),
        AttrKind::String { text, .. } => format!("\"{}\"", ir[text].replace('"', "\"\"")),
        _ => literal(ir, value).unwrap_or_else(|| {
            let items: Vec<String> =
                ir.elements(value).iter().map(|&item| info(ir, item)).collect();
            format!("({})", items.join(" "))
        }),
    }
}

/// What an operator of any number of operands gives for none.
pub fn unit(operator: &str) -> Option<&'static str> {
    match operator {
        "+" => Some("0"),
        "*" => Some("1"),
        "and" => Some("true"),
        "or" | "xor" => Some("false"),
        _ => None,
    }
}

/// The function that an op applies to its operands.
pub fn operator(ir: &Ir, op: OpId) -> Option<String> {
    let name = ir.def(op).name.strip_prefix("smt.")?;
    let fixed = match_op!(ir, op, {
        smt::IntCmp(comparison) => match comparison.predicate(ir) {
            Order::Lt => "<",
            Order::Le => "<=",
            Order::Gt => ">",
            Order::Ge => ">=",
        },
        smt::BvCmp(comparison) => return Some(format!("bv{}", comparison.predicate(ir).keyword())),
        smt::BvToInt(cast) => if cast.is_signed(ir) { "sbv_to_int" } else { "ubv_to_int" },
        smt::IntToBv(cast) => {
            return Some(format!("(_ int_to_bv {})", smt::width(ir, cast.result(ir))));
        },
        smt::Repeat(repeat) => return Some(format!("(_ repeat {})", repeat.count(ir))),
        smt::Extract(extract) => {
            let low = u64::from(extract.low_bit(ir).0);
            let high = low + smt::width(ir, extract.result(ir)) - 1;
            return Some(format!("(_ extract {high} {low})"));
        },
        _ => match name {
            "eq" => "=",
            "implies" => "=>",
            "int.add" => "+",
            "int.mul" => "*",
            "int.sub" | "int.neg" => "-",
            "bv.concat" => "concat",
            _ if name.starts_with("bv.") => return Some(name.replace('.', "")),
            _ => name.trim_start_matches("int.").trim_start_matches("array."),
        },
    });
    Some(fixed.to_owned())
}
