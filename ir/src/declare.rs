//! The [`op!`](crate::op) macro: one declaration gives an op's definition, view and builder.

use crate::{Ir, OpDef, OpId};

/// A typed view of one kind of op. Its accessors assume that the op has its declared shape, which
/// builders guarantee and the verifier checks first.
pub trait OpView: Copy {
    fn def() -> &'static OpDef;

    /// Views `op` without checking its kind; [`Ir::cast`] checks.
    fn assume(op: OpId) -> Self;

    fn id(self) -> OpId;
}

impl Ir {
    pub fn cast<V: OpView>(&self, op: OpId) -> Option<V> {
        self.is::<V>(op).then(|| V::assume(op))
    }

    /// The nearest op of kind `V` around `op`, or `op` itself.
    pub fn enclosing<V: OpView>(&self, op: OpId) -> Option<V> {
        self.ancestors(op).find_map(|ancestor| self.cast(ancestor))
    }

    pub fn is<V: OpView>(&self, op: OpId) -> bool {
        self.def(op) == V::def()
    }
}

/// Matches an op against views: `match_op!(ir, op, { Add(add) => ..., _ => ... })`.
#[macro_export]
macro_rules! match_op {
    ($ir:expr, $op:expr, { $($($view:ident)::+ ($binding:pat) => $body:expr,)* _ => $other:expr $(,)? }) => {
        $(if let Some(view) = $ir.cast::<$($view)::+>($op) { let $binding = view; $body } else)* { $other }
    };
}

/// Declares ops. Every section but `syntax` (see [`crate::syntax`]) is optional, and
/// they come in this order:
///
/// ```text
/// op! {
///     /// What it does.
///     Read = "array.read" {
///         operands: [array: ARRAY, indices: [INDEX]],   // a TypeRule; [RULE] is variadic
///         properties: [label "label": Option<Name>],    // accessor, key, a Property type
///         results: [result: ELEMENT],                   // or: inferred: RULE = infer_function,
///         regions: [body],
///         successors: [target],
///         traits: [Pure],
///         parents: [FuncDef],                           // the views that may hold it
///         implicit_end: Yield,
///         syntax: " $array[$indices] custom(label)" using [LABEL],
///         result_name: name_function,                   // fn(&Ir, Read, &mut String)
///         verify: rule_function,                        // fn(&Scope, Read) -> Verdict
///     }
/// }
/// ```
///
/// `Read` gets an accessor for each name, and `Read::build(builder, operands.., properties..,
/// result types.., successors..)`, which leaves the regions empty. An inferred result is called
/// `result`. A property's type may be followed by `= "text"`, the attribute that absence stands for.
#[macro_export]
macro_rules! op {
    ($(
        $(#[doc = $doc:literal])*
        $view:ident = $name:literal {
            $(operands: [$($operand:ident: $operand_rule:tt),* $(,)?],)?
            $(properties: [$($property:ident $key:literal: $property_type:ty $(= $default:literal)?),* $(,)?],)?
            $(results: [$($result:ident: $result_rule:tt),* $(,)?],)?
            $(inferred: $inferred_rule:ident = $infer:expr,)?
            $(regions: [$($region:ident),*],)?
            $(successors: [$($successor:ident),*],)?
            $(traits: [$($trait:ident),*],)?
            $(parents: [$($parent:ty),*],)?
            $(implicit_end: $implicit_end:ty,)?
            syntax: $syntax:literal $(using [$($directive:expr),*])?,
            $(result_name: $result_name:expr,)?
            $(verify: $verify:expr,)?
        }
    )+) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $view($crate::OpId);

        impl $crate::OpView for $view {
            fn def() -> &'static $crate::OpDef {
                static DEF: $crate::OpDef = $crate::OpDef {
                    name: $name,
                    doc: concat!($($doc, "\n"),*),
                    operands: &[$($($crate::op!(@value $operand $operand_rule)),*)?],
                    properties: &[$($($crate::PropertyDef {
                        name: stringify!($property),
                        key: $key,
                        summary: <$property_type as $crate::Property>::SUMMARY,
                        accepts: |ir, attr| <$property_type as $crate::Property>::read(ir, attr).is_some(),
                        default: $crate::op!(@default $property_type $(, $default)?),
                    }),*)?],
                    results: &[
                        $($($crate::op!(@value $result $result_rule)),*)?
                        $($crate::op!(@value result $inferred_rule))?
                    ],
                    infer: $crate::op!(@option $($infer)?),
                    regions: &[$($(stringify!($region)),*)?],
                    successors: &[$($(stringify!($successor)),*)?],
                    traits: &[$($($crate::Trait::$trait),*)?],
                    parents: &[$($(<$parent as $crate::OpView>::def),*)?],
                    implicit_end: $crate::op!(@option $(<$implicit_end as $crate::OpView>::def)?),
                    syntax: $syntax,
                    directives: &[$($($directive),*)?],
                    result_name: $crate::op!(@option $(|ir, op, out| {
                        let write: fn(&$crate::Ir, $view, &mut String) = $result_name;
                        write(ir, $view(op), out)
                    })?),
                    verify: $crate::op!(@option $(|scope, op| {
                        let verify: fn(&$crate::Scope<'_>, $view) -> $crate::Verdict = $verify;
                        verify(scope, $view(op))
                    })?),
                };
                &DEF
            }

            fn assume(op: $crate::OpId) -> Self {
                Self(op)
            }

            fn id(self) -> $crate::OpId {
                self.0
            }
        }

        impl $view {
            #[allow(clippy::too_many_arguments)]
            pub fn build(
                builder: &mut $crate::Builder<'_>,
                $($($operand: $crate::op!(@argument $operand_rule $crate::Value),)*)?
                $($($property: $property_type,)*)?
                $($($result: $crate::op!(@argument $result_rule $crate::Type),)*)?
                $($($successor: $crate::BlockId,)*)?
            ) -> Self {
                let properties = [$($($crate::Property::write($property, builder.ir)),*)?];
                let op = builder.build(
                    <Self as $crate::OpView>::def(),
                    &[$($($crate::op!(@slice $operand $operand_rule)),*)?],
                    &properties,
                    &[$($($crate::op!(@slice $result $result_rule)),*)?],
                );
                $(builder.ir.set_successors(op, &[$($successor),*]);)?
                Self(op)
            }

            $crate::op!(@values operand_group 0; $($($operand $operand_rule)*)?);
            $crate::op!(@values result_group 0; $($($result $result_rule)*)? $(result $inferred_rule)?);
            $crate::op!(@properties 0; $($($property $property_type,)*)?);
            $crate::op!(@regions 0; $($($region)*)?);
            $crate::op!(@successors 0; $($($successor)*)?);
        }
    )+};

    (@default $ty:ty) => { <$ty as $crate::Property>::DEFAULT };
    (@default $ty:ty, $text:literal) => { Some($text) };

    (@successors $at:expr;) => {};
    (@successors $at:expr; $name:ident $($rest:tt)*) => {
        pub fn $name(self, ir: &$crate::Ir) -> $crate::BlockId {
            ir.successors(self.0)[$at]
        }
        $crate::op!(@successors $at + 1; $($rest)*);
    };

    (@option) => { None };
    (@option $value:expr) => { Some($value) };

    (@value $name:ident [$rule:ident]) => {
        $crate::ValueDef { name: stringify!($name), arity: $crate::Arity::Many, rule: $rule }
    };
    (@value $name:ident $rule:ident) => {
        $crate::ValueDef { name: stringify!($name), arity: $crate::Arity::One, rule: $rule }
    };

    (@argument [$rule:ident] $item:ty) => { &[$item] };
    (@argument $rule:ident $item:ty) => { $item };

    (@slice $name:ident [$rule:ident]) => { $name };
    (@slice $name:ident $rule:ident) => { &[$name] };

    (@values $group:ident $at:expr;) => {};
    (@values $group:ident $at:expr; $name:ident [$rule:ident] $($rest:tt)*) => {
        pub fn $name(self, ir: &$crate::Ir) -> &[$crate::Value] {
            ir.$group(self.0, $at)
        }
        $crate::op!(@values $group $at + 1; $($rest)*);
    };
    (@values $group:ident $at:expr; $name:ident $rule:ident $($rest:tt)*) => {
        pub fn $name(self, ir: &$crate::Ir) -> $crate::Value {
            ir.$group(self.0, $at)[0]
        }
        $crate::op!(@values $group $at + 1; $($rest)*);
    };

    (@properties $at:expr;) => {};
    (@properties $at:expr; $name:ident $ty:ty, $($rest:tt)*) => {
        pub fn $name(self, ir: &$crate::Ir) -> $ty {
            $crate::macro_support::read_property(ir, self.0, $at)
        }
        $crate::op!(@properties $at + 1; $($rest)*);
    };

    (@regions $at:expr;) => {};
    (@regions $at:expr; $name:ident $($rest:tt)*) => {
        pub fn $name(self, ir: &$crate::Ir) -> $crate::RegionId {
            ir.regions(self.0)[$at]
        }
        $crate::op!(@regions $at + 1; $($rest)*);
    };
}

#[doc(hidden)]
pub mod macro_support {
    use crate::{Ir, OpId, Property};

    pub fn read_property<T: Property>(ir: &Ir, op: OpId, position: usize) -> T {
        T::read(ir, ir.property(op, position)).expect("the op has its declared shape")
    }
}
