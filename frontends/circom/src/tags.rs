//! The tags of a declared signal or bus.
//!
//! A tag belongs to a whole array, and in a bus to one field of all the elements. So a declaration
//! has one [`Level`] for itself and one for each path of field names under it.

use llzk_ir::Name;
use smallvec::SmallVec;

use crate::layout::Shape;
use crate::value::Number;

pub type FieldPath = SmallVec<[Name; 4]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tag {
    pub name: Name,
    pub value: Option<Number>,
}

/// Empty in a program that has no tags.
#[derive(Clone, Default)]
pub struct Tags {
    pub levels: Vec<Level>,
}

#[derive(Clone)]
pub struct Level {
    pub path: FieldPath,
    pub declared: Vec<Tag>,
    /// What all the values assigned so far have had in common. `None` before the first.
    inherited: Option<Vec<Tag>>,
    unassigned: usize,
}

impl Tags {
    pub fn new(shape: &Shape, names: &[Name]) -> Self {
        let mut tags = Self::default();
        tags.add_levels(FieldPath::new(), 1, shape, names);
        tags
    }

    fn add_levels(&mut self, path: FieldPath, copies: usize, shape: &Shape, names: &[Name]) {
        for field in shape.bus.iter().flat_map(|bus| &bus.fields) {
            let inner = path.iter().copied().chain([field.name]).collect();
            self.add_levels(
                inner,
                copies * crate::layout::count(&shape.dims),
                &field.shape,
                &field.tags,
            );
        }
        let declared = names.iter().map(|&name| Tag { name, value: None }).collect();
        self.levels.push(Level {
            path,
            declared,
            inherited: None,
            unassigned: copies * shape.cells(),
        });
    }

    pub fn level(&self, path: &[Name]) -> Option<&Level> {
        self.levels.iter().find(|level| level.path[..] == *path)
    }

    pub fn level_mut(&mut self, path: &[Name]) -> Option<&mut Level> {
        self.levels.iter_mut().find(|level| level.path[..] == *path)
    }
}

impl Level {
    pub fn is_untouched(&self) -> bool {
        self.inherited.is_none()
    }

    /// Notes that one cell was assigned a value with these tags.
    pub fn inherit(&mut self, incoming: Vec<Tag>) {
        match &mut self.inherited {
            Some(common) => common.retain(|tag| incoming.contains(tag)),
            None => self.inherited = Some(incoming),
        }
        self.unassigned = self.unassigned.saturating_sub(1);
        if self.unassigned == 0 {
            let common = self.inherited.iter().flatten();
            for tag in self.declared.iter_mut().filter(|tag| tag.value.is_none()) {
                tag.value =
                    common.clone().find(|it| it.name == tag.name).and_then(|it| it.value.clone());
            }
        }
    }

    /// The tags that all the values assigned so far have had.
    pub fn inherited(&self) -> impl Iterator<Item = &Tag> {
        self.inherited.iter().flatten()
    }

    /// The tags inside the template. Those that are only inherited count once all cells have them.
    pub fn visible(&self) -> Vec<Tag> {
        let inherited = self.inherited().filter(|_| self.unassigned == 0);
        let undeclared = inherited.filter(|tag| self.declared.iter().all(|it| it.name != tag.name));
        self.declared.iter().chain(undeclared).cloned().collect()
    }
}

/// The names of the fields that lead to a cell.
pub fn path_to(shape: &Shape, cell: usize) -> FieldPath {
    shape.fields_around(cell).map(|field| field.name).collect()
}
