//! The `r1cs` dialect: a rank-1 constraint system, spelled out.

mod syntax;
mod verify;

use llzk_ir::{Attr, AttrKind, BigInt, Ir, Name, Property, Signedness, op};

use crate::type_rules::{LINEAR, SIGNAL};

/// The text of the [`AttrKind::Marker`] that makes a signal public.
pub const PUB: &str = "r1cs.pub";

op! {
    /// A constraint system. Its arguments are the input signals.
    ///
    /// ```mlir
    /// r1cs.circuit @MinusSquare inputs (%x: !r1cs.signal {pub = #r1cs.pub}) {
    ///   %y = r1cs.def 0 : !r1cs.signal {pub = #r1cs.pub}
    ///   %a = r1cs.to_linear %x : !r1cs.signal to !r1cs.linear
    ///   %c = r1cs.to_linear %y : !r1cs.signal to !r1cs.linear
    ///   %minus_c = r1cs.mul_const %c, -1 : i64 : !r1cs.linear
    ///   r1cs.constrain %a, %a, %minus_c : !r1cs.linear
    /// }
    /// ```
    Circuit = "r1cs.circuit" {
        properties: [name "sym_name": Name, arg_attrs "arg_attrs": Option<Attr>],
        regions: [body],
        traits: [Symbol, Isolated, NoTerminator, NoPropertyList],
        syntax: " @$name custom(inputs) $body" using [syntax::INPUTS],
        verify: verify::circuit,
    }

    /// A signal that is not an input.
    Def = "r1cs.def" {
        properties: [label "label": Label, public "pub": Option<Public>],
        results: [result: SIGNAL],
        traits: [Pure, NoPropertyList],
        syntax: " custom(label) : type($result) attr-dict" using [syntax::LABEL],
    }

    /// A signal as a linear combination.
    ToLinear = "r1cs.to_linear" {
        operands: [input: SIGNAL],
        results: [result: LINEAR],
        traits: [Pure],
        syntax: " $input : type($input) to type($result) attr-dict",
    }

    /// A constant linear combination.
    Const = "r1cs.const" {
        properties: [value "value": Coefficient],
        results: [result: LINEAR],
        traits: [Pure, NoPropertyList],
        syntax: " custom(coefficient) attr-dict : type($result)" using [syntax::COEFFICIENT],
    }

    /// The sum.
    Add = "r1cs.add" {
        operands: [lhs: LINEAR, rhs: LINEAR],
        results: [result: LINEAR],
        traits: [Pure, Commutative],
        syntax: " $lhs, $rhs attr-dict : type($result)",
    }

    /// The product with a constant.
    MulConst = "r1cs.mul_const" {
        operands: [input: LINEAR],
        properties: [factor "constValue": Coefficient],
        results: [result: LINEAR],
        traits: [Pure, NoPropertyList],
        syntax: " $input, custom(coefficient) attr-dict : type($result)" using [syntax::COEFFICIENT],
    }

    /// The additive inverse.
    Neg = "r1cs.neg" {
        operands: [input: LINEAR],
        results: [result: LINEAR],
        traits: [Pure],
        syntax: " $input attr-dict : type($result)",
    }

    /// Constrains `a` times `b` to equal `c`.
    Constrain = "r1cs.constrain" {
        operands: [a: LINEAR, b: LINEAR, c: LINEAR],
        syntax: " $a, $b, $c attr-dict : type($a)",
    }
}

impl Circuit {
    /// Whether each argument is public.
    pub fn public_inputs(self, ir: &Ir) -> Vec<bool> {
        let mut public =
            vec![false; ir.entry(self.body(ir)).map_or(0, |block| ir.arguments(block).len())];
        let marked = self.arg_attrs(ir).into_iter().flat_map(|all| ir.entries(all));
        for position in marked.filter_map(|entry| ir[entry.0].parse::<usize>().ok()) {
            public.get_mut(position).into_iter().for_each(|flag| *flag = true);
        }
        public
    }
}

/// The number that tells a signal from the others of its circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

impl Property for Label {
    const SUMMARY: &'static str = "a `ui32`";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        ir.integer(attr?)?.try_into().ok().map(Self)
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        let ty = ir.integer_type(32, Signedness::Unsigned);
        Some(ir.attr(AttrKind::Integer { value: self.0.into(), ty }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Public;

impl Property for Public {
    const SUMMARY: &'static str = "`#r1cs.pub`";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        matches!(ir[attr?], AttrKind::Marker(text) if &ir[text] == PUB).then_some(Self)
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        let text = ir.name(PUB);
        Some(ir.attr(AttrKind::Marker(text)))
    }
}

/// An integer attribute, of any width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coefficient(pub Attr);

impl Coefficient {
    pub fn value(self, ir: &Ir) -> Option<&BigInt> {
        match &ir[self.0] {
            AttrKind::Integer { value, .. } => Some(value),
            _ => None,
        }
    }
}

impl Property for Coefficient {
    const SUMMARY: &'static str = "an integer in `#r1cs<felt ...>`";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        let AttrKind::R1csFelt(integer) = ir[attr?] else { return None };
        Self(integer).value(ir).map(|_| Self(integer))
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        Some(ir.attr(AttrKind::R1csFelt(self.0)))
    }
}
