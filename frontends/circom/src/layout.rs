//! How arrays and buses lie in consecutive cells, one scalar to a cell.

use std::fmt::Write;
use std::rc::Rc;

use llzk_ir::{Ir, Name};
use smallvec::SmallVec;

pub type Dims = SmallVec<[u32; 4]>;

/// A scalar or a bus, or an array of either.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub dims: Dims,
    pub bus: Option<Rc<Bus>>,
}

/// An instance of a bus definition.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Bus {
    pub name: Name,
    pub fields: Vec<BusField>,
    pub cells: usize,
    /// The sum of the fields' [`Shape::extent`]s, and at least 1.
    pub extent: u64,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct BusField {
    pub name: Name,
    pub shape: Shape,
    pub tags: Box<[Name]>,
    pub offset: usize,
}

impl Bus {
    pub fn field(&self, name: Name) -> Option<&BusField> {
        self.fields.iter().find(|field| field.name == name)
    }
}

/// How many elements an array of these dimensions has.
pub fn count(dims: &[u32]) -> usize {
    dims.iter().map(|&size| size as usize).product()
}

/// The smallest dimensions that have room for both, if their ranks are equal.
pub fn common_dims(a: &[u32], b: &[u32]) -> Option<Dims> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, b)| *a.max(b)).collect())
}

/// The indices of the element at a row-major position.
pub fn indices(dims: &[u32], mut position: usize) -> Dims {
    let mut indices = Dims::from_slice(dims);
    for size in indices.iter_mut().rev() {
        (position, *size) = (position / *size as usize, (position % *size as usize) as u32);
    }
    indices
}

/// `name[i][j]`.
pub fn subscripted(name: &str, indices: &[u32]) -> String {
    let mut text = name.to_owned();
    for index in indices {
        write!(text, "[{index}]").expect("strings grow");
    }
    text
}

/// A borrowed [`Shape`], or the shape of a part of one.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub dims: &'a [u32],
    pub bus: Option<&'a Rc<Bus>>,
}

impl PartialEq for Part<'_> {
    fn eq(&self, other: &Self) -> bool {
        // `==` on slices calls `memcmp`, which some processors take 100 ns over for empty ones.
        self.dims.iter().eq(other.dims) && self.bus == other.bus
    }
}

impl Shape {
    pub fn array(dims: &[u32]) -> Self {
        Self { dims: dims.into(), bus: None }
    }

    pub fn part(&self) -> Part<'_> {
        Part { dims: &self.dims, bus: self.bus.as_ref() }
    }

    pub fn is_scalar(&self) -> bool {
        self.part().is_scalar()
    }

    pub fn cells(&self) -> usize {
        self.part().cells()
    }

    /// Like [`Self::cells`], but empty parts count as one cell, since they take time to name too.
    pub fn extent(&self) -> u64 {
        let element = self.bus.as_ref().map_or(1, |bus| bus.extent);
        self.dims.iter().fold(element, |extent, &size| extent.saturating_mul(size.max(1).into()))
    }

    /// The bus fields that lead to a cell, outermost first.
    pub fn fields_around(&self, mut cell: usize) -> impl Iterator<Item = &BusField> {
        let mut shape = self;
        std::iter::from_fn(move || {
            let bus = shape.bus.as_ref()?;
            cell %= bus.cells;
            let field = &bus.fields[bus.fields.partition_point(|field| field.offset <= cell) - 1];
            (shape, cell) = (&field.shape, cell - field.offset);
            Some(field)
        })
    }

    /// Visits the scalars and the arrays of scalars in order, with names such as `line[1].x`.
    pub fn leaves(&self, ir: &Ir, name: &str, visit: &mut impl FnMut(&str, &[u32])) {
        let Some(bus) = &self.bus else { return visit(name, &self.dims) };
        for position in 0..count(&self.dims) {
            let element = subscripted(name, &indices(&self.dims, position));
            for field in &bus.fields {
                field.shape.leaves(ir, &format!("{element}.{}", &ir[field.name]), visit);
            }
        }
    }
}

impl<'a> Part<'a> {
    /// A scalar, or an array of them.
    pub fn of(dims: &'a [u32]) -> Self {
        Self { dims, bus: None }
    }

    pub fn is_scalar(self) -> bool {
        self.dims.is_empty() && self.bus.is_none()
    }

    pub fn cells(self) -> usize {
        count(self.dims) * self.bus.map_or(1, |bus| bus.cells)
    }

    pub fn to_shape(self) -> Shape {
        Shape { dims: self.dims.into(), bus: self.bus.cloned() }
    }

    /// Completes "is ...".
    pub fn describe(self, ir: &Ir) -> String {
        match (self.bus, self.dims) {
            (None, []) => "a single value".into(),
            (None, dims) => subscripted("an array ", dims),
            (Some(bus), dims) => {
                format!("a bus `{}` of {} signals", subscripted(&ir[bus.name], dims), self.cells())
            }
        }
    }
}
