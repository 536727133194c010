//! Functions that become a `function.def`: those whose depth of recursion depends on a signal,
//! which must, and long ones that are called again, which keeps the IR small.
//!
//! Such a function is specialised to the *patterns* of its arguments. A pattern is a value that
//! keeps its known cells and has a placeholder for each of the others.

use cranelift_entity::packed_option::ReservedValue;
use llzk_ir::{Name, Path, Span};

use super::Machine;
use super::operator::small;
use crate::Result;
use crate::circuit::Circuit;
use crate::layout::Shape;
use crate::syntax::Definition;
use crate::tape::{Deed, Degree, Node, Op};
use crate::value::{Scalar, Value};

#[derive(Clone)]
pub struct Outlined {
    path: Path,
    /// A pattern.
    result: Value,
}

/// The pattern that keeps nothing.
fn opaque(dims: &[u32]) -> Value {
    Value::of_node(Shape::array(dims), Node::reserved_value())
}

fn pattern(value: &Value) -> Value {
    let blank = |cell: &Scalar| match cell {
        Scalar::Known(_) => cell.clone(),
        Scalar::Unknown(_) => Scalar::Unknown(Node::reserved_value()),
    };
    let kept = |cells: &[Scalar]| Value::new(value.shape(), cells.iter().map(blank).collect());
    value.each().map_or_else(|| opaque(value.dims()), kept)
}

impl Machine<'_> {
    /// Calls a function from inside itself, with all its arguments unknown.
    pub(super) fn call_recursive(
        &mut self,
        function: &Definition,
        arguments: &[Value],
        dims: &[u32],
        span: Span,
    ) -> Result<Value> {
        let key = (function.name, arguments.iter().map(|it| opaque(it.dims())).collect());
        if let Some(Some(outlined)) = self.outlined.get(&key) {
            return self.call_outlined(outlined.clone(), arguments, span);
        }
        let name = self.writer.claim(self.ir, function.name, &[]);
        let outlined = Outlined { path: self.ir.path(&[name]), result: opaque(dims) };
        self.outlined.insert(key.clone(), Some(outlined.clone()));
        let (result, context) = self.apart(|machine| {
            let parameters = machine.parameters(&key.1, span);
            let result = machine.inline(function, parameters, Some(dims.into()))?;
            machine.common_shape(Shape::array(dims), &result, span)?;
            let result = machine.padded(result, &Shape::array(dims), span)?;
            machine.node_of(&result, span)
        })?;
        self.write_function(name, function, &key.1, &context.circuit, (result, dims));
        self.call_outlined(outlined, arguments, span)
    }

    /// Calls a long function, unless it must run inline.
    pub(super) fn call_long(
        &mut self,
        function: &Definition,
        arguments: &[Value],
        span: Span,
    ) -> Result<Option<Value>> {
        self.steps += arguments.iter().map(|it| it.part().cells() as u64).sum::<u64>();
        let key = (function.name, arguments.iter().map(pattern).collect::<Vec<_>>());
        let outlined = match self.outlined.get(&key) {
            Some(outlined) => outlined.clone(),
            None => {
                self.allocate(key.1.iter().map(|it| it.part().cells() as u64).sum(), span)?;
                let outlined = match self.outline_long(function, &key.1, span) {
                    // Inline, the failure is confined to the inputs that lead here.
                    Err(_) if !self.now.control.is_certain() => None,
                    outlined => outlined?,
                };
                self.outlined.entry(key).or_insert(outlined).clone()
            }
        };
        outlined.map(|outlined| self.call_outlined(outlined, arguments, span)).transpose()
    }

    /// `None` if a constraint could use the result, since `@constrain` calls no function.
    fn outline_long(
        &mut self,
        function: &Definition,
        patterns: &[Value],
        span: Span,
    ) -> Result<Option<Outlined>> {
        let ((result, node), context) = self.apart(|machine| {
            let parameters = machine.parameters(patterns, span);
            let result = machine.inline(function, parameters, None)?;
            let node = machine.node_of(&result, span)?;
            Ok((result, node))
        })?;
        let tape = &context.circuit.tape;
        let is_usable = |cell: &Scalar| match cell {
            Scalar::Known(_) => false,
            Scalar::Unknown(node) => tape.degree(*node) < Degree::Other,
        };
        if result.each().is_some_and(|cells| cells.iter().any(is_usable)) {
            return Ok(None);
        }
        let name = self.writer.claim(self.ir, function.name, patterns);
        self.write_function(name, function, patterns, &context.circuit, (node, result.dims()));
        Ok(Some(Outlined { path: self.ir.path(&[name]), result: pattern(&result) }))
    }

    /// The arguments as the function sees them. They are linear, the lowest degree they can have.
    fn parameters(&mut self, patterns: &[Value], span: Span) -> Vec<Value> {
        let parameter = |(position, pattern)| {
            let node = self.tape().push_with_degree(Op::Argument(position), span, Degree::Linear);
            self.filled(pattern, node, span)
        };
        (0..).zip(patterns).map(parameter).collect()
    }

    /// A pattern with its placeholders read from `node`.
    fn filled(&mut self, pattern: &Value, node: Node, span: Span) -> Value {
        let tape = self.tape();
        match (pattern, pattern.each()) {
            (Value::Scalar(Scalar::Known(_)), _) => pattern.clone(),
            (Value::Aggregate(_), Some(cells)) => {
                let fill = |(position, cell): (usize, &Scalar)| match cell {
                    Scalar::Known(_) => cell.clone(),
                    Scalar::Unknown(_) => {
                        let get = Op::Get { array: node, index: tape.node(&small(position), span) };
                        Scalar::Unknown(tape.push_with_degree(get, span, tape.degree(node)))
                    }
                };
                Value::new(pattern.shape(), cells.iter().enumerate().map(fill).collect())
            }
            _ => Value::of_node(pattern.shape(), node),
        }
    }

    fn write_function(
        &mut self,
        name: Name,
        function: &Definition,
        patterns: &[Value],
        circuit: &Circuit,
        result: (Node, &[u32]),
    ) {
        let parameters: Vec<_> = patterns.iter().map(Value::dims).collect();
        self.writer.function(self.ir, name, function.span, &parameters, circuit, result);
    }

    fn call_outlined(
        &mut self,
        Outlined { path, result }: Outlined,
        arguments: &[Value],
        span: Span,
    ) -> Result<Value> {
        let operands = arguments.iter().map(|it| self.node_of(it, span)).collect::<Result<_>>()?;
        let deed =
            Deed::Call { function: path, result: self.writer.flat_type(self.ir, result.dims()) };
        let node = self.effect(deed, operands, span);
        Ok(self.filled(&result, node, span))
    }
}
