//! The description of a circuit's inputs and outputs, for code that calls it.

use llzk_eval::{Circuit, Entry, Shape};
use serde::Serialize;

/// The contents of `STEM.abi.json`.
#[derive(Debug, Serialize)]
pub struct Abi {
    version: u32,
    /// The name of the main struct.
    main: String,
    prime: String,
    /// In the order of main's arguments, which is that of a positional input file.
    inputs: Vec<Signal>,
    outputs: Vec<Signal>,
}

#[derive(Debug, Serialize)]
struct Signal {
    name: String,
    /// The type of the elements: `felt`, `pod`, or a struct's name.
    #[serde(rename = "type")]
    type_name: String,
    /// The array dimensions; empty for a single element.
    shape: Vec<usize>,
    size: usize,
    first_wire: usize,
    kind: Kind,
    public: bool,
    /// The records or public members of the first element.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<Signal>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Input,
    Output,
}

impl Abi {
    const VERSION: u32 = 1;

    pub fn new(circuit: &Circuit) -> Self {
        let main = &circuit.instances[circuit.main];
        let outputs = describe_entries(main.shape.public().entries(), 1, Kind::Output, true);
        let mut next_wire = 1 + main.outputs.len();
        let mut inputs: Vec<_> = circuit
            .inputs_in_wire_order()
            .into_iter()
            .map(|(input, scalars)| {
                next_wire += scalars.len();
                (
                    scalars.start,
                    describe(
                        &input.name,
                        &input.shape,
                        next_wire - scalars.len(),
                        Kind::Input,
                        input.public,
                    ),
                )
            })
            .collect();
        inputs.sort_by_key(|input| input.0);
        Self {
            version: Self::VERSION,
            main: main.name.to_string(),
            prime: circuit.field.prime().to_string(),
            inputs: inputs.into_iter().map(|input| input.1).collect(),
            outputs,
        }
    }
}

fn describe_entries(entries: &[Entry], mut wire: usize, kind: Kind, public: bool) -> Vec<Signal> {
    let signals = entries.iter().filter(|entry| entry.shape != Shape::Nothing).map(|entry| {
        let signal = describe(&entry.name, &entry.shape, wire, kind, public);
        wire += signal.size;
        signal
    });
    signals.collect()
}

fn describe(name: &str, shape: &Shape, first_wire: usize, kind: Kind, public: bool) -> Signal {
    let (dims, element) = shape.dimensions();
    let type_name = match element {
        Shape::Pod(_) => "pod",
        Shape::Struct { name, .. } => name,
        _ => "felt",
    };
    Signal {
        name: name.to_owned(),
        type_name: type_name.to_owned(),
        shape: dims,
        size: shape.signals(),
        first_wire,
        kind,
        public,
        fields: describe_entries(element.entries(), first_wire, kind, public),
    }
}
