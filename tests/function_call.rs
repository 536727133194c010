//! The typed view and the builders of `function.call`.

use llzk_dialects::builtin::Module;
use llzk_dialects::function::{Call, FuncDef};
use llzk_dialects::map_operands::MapGroup;
use llzk_dialects::verify;
use llzk_ir::{Builder, Ir, OpView, Position, Span, Symbols};
use llzk_parser::{PrintOptions, parse, print};

const SOURCE: &str = "
!S = !struct.type<@T::@S<[@N]>>
!Open = !struct.type<@T::@S<[affine_map<(d)[s] -> (d + s)>]>>
module attributes {llzk.lang} {
  poly.template @T {
    poly.param @N : index
    struct.def @S {
      function.def private @compute() -> !S
      function.def private @constrain(!S)
    }
    function.def private @free(index) -> i1
  }
  function.def @caller(%i: index, %j: index)
      attributes {function.allow_witness, function.allow_constraint} {
    %s = function.call @T::@S::@compute() {(%i)[%j]} : () -> !Open
    function.call @T::@S::@constrain(%s) : (!Open) -> ()
    %b = function.call @T::@free<[2]>(%i) : (index) -> i1
    function.return
  }
}";

fn load() -> (Ir, Module, Symbols, [Call; 3]) {
    let mut ir = Ir::default();
    let module = parse(&mut ir, "calls", SOURCE.into(), &[]).unwrap();
    verify(&ir, module).unwrap();
    let mut calls = Vec::new();
    ir.walk(module.id(), &mut |op| calls.extend(ir.cast::<Call>(op)));
    let symbols = Symbols::new(&ir, module.id());
    (ir, module, symbols, calls.try_into().unwrap())
}

#[test]
fn the_view_tells_what_is_called() {
    let (mut ir, _, symbols, calls) = load();
    let [compute, _, free] = calls;
    let instance = compute.results(&ir)[0];
    let names = calls.map(|call| &ir[call.target(&ir, &symbols).unwrap().name(&ir)]);
    assert_eq!(names, ["compute", "constrain", "free"]);
    assert_eq!(calls.map(|call| call.is_struct_compute(&ir, &symbols)), [true, false, false]);
    assert_eq!(calls.map(|call| call.is_struct_constrain(&ir, &symbols)), [false, true, false]);
    assert_eq!(
        calls.map(|call| call.self_value(&ir, &symbols)),
        [Some(instance), Some(instance), None]
    );
    assert_eq!(
        calls.map(|call| call.computed_type(&ir, &symbols)),
        [Some(ir.type_of(instance)), None, None]
    );
    assert_eq!(compute.map_groups(&ir).map(<[_]>::len).collect::<Vec<_>>(), [2]);
    let signature = free.signature(&mut ir);
    assert_eq!(ir.show(signature).to_string(), "(index) -> i1");
}

#[test]
fn built_calls_verify_and_print_like_parsed_ones() {
    let (mut ir, module, symbols, [compute, _, free]) = load();
    let caller: FuncDef = ir.enclosing(free.id()).unwrap();
    let [i, j] = ir.arguments(ir.entry(caller.body(&ir)).unwrap()).try_into().unwrap();
    let (path, open) = (compute.callee(&ir), ir.type_of(compute.results(&ir)[0]));
    let (function, seven) = (free.target(&ir, &symbols).unwrap(), ir.index_attr(7));

    let mut builder = Builder::new(&mut ir, Position::Before(free.id()), Span::UNKNOWN);
    Call::to_symbol(
        &mut builder,
        path,
        &[],
        &[MapGroup { dims: &[j], symbols: &[i] }],
        &[],
        &[open],
    );
    Call::to_function(&mut builder, function, &[j], &[], &[seven]);
    verify(&ir, module).unwrap();
    let custom = print(&ir, module.id(), PrintOptions::default());
    assert!(
        custom.contains("@T::@S::@compute() {(%arg1)[%arg0]} : () -> !struct.type<@T::@S<[#map]>>")
    );
    assert!(custom.contains("@T::@free<[7]>(%arg1) : (index) -> i1"));
    let generic =
        print(&ir, module.id(), PrintOptions { generic: true, ..PrintOptions::default() });
    assert!(generic.contains(
        "mapOpGroupSizes = array<i32: 2>, numDimsPerMap = array<i32: 1>, operandSegmentSizes = array<i32: 0, 2>"
    ));

    let mut builder = Builder::new(&mut ir, Position::Before(free.id()), Span::UNKNOWN);
    Call::to_symbol(&mut builder, path, &[], &[], &[], &[open]);
    assert!(verify(&ir, module).unwrap_err()[0].message.contains("operands for 0 affine maps"));
}
