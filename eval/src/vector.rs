//! A vector whose copies share structure, so that writing to a copy never copies the whole.

use std::rc::Rc;

const BITS: u32 = 5;
const FANOUT: usize = 1 << BITS;

/// A radix tree of fixed length.
#[derive(Clone)]
pub struct Vector<T> {
    len: usize,
    root: Tree<T>,
}

#[derive(Clone)]
enum Tree<T> {
    Leaf(Box<[T]>),
    /// Each child covers `1 << shift` positions.
    Branch {
        shift: u32,
        children: Box<[Rc<Tree<T>>]>,
    },
}

impl<T: Clone> Vector<T> {
    /// Takes time and space logarithmic in `len`.
    pub fn filled(len: usize, item: T) -> Self {
        let mut root = Tree::Leaf(vec![item; len.min(FANOUT)].into());
        let mut shift = BITS;
        while len.saturating_sub(1).unbounded_shr(shift) > 0 {
            let count = len.div_ceil(1 << shift).min(FANOUT);
            root = Tree::Branch {
                shift,
                children: std::iter::repeat_n(Rc::new(root), count).collect(),
            };
            shift += BITS;
        }
        Self { len, root }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<&T> {
        let mut tree = (position < self.len).then_some(&self.root)?;
        loop {
            match tree {
                Tree::Leaf(items) => return Some(&items[position % FANOUT]),
                Tree::Branch { shift, children } => tree = &children[(position >> shift) % FANOUT],
            }
        }
    }

    /// Like [`Self::get`], for an index of the source, which may not fit a `usize`.
    #[inline]
    pub fn at(&self, index: u64) -> Option<&T> {
        self.get(index.try_into().ok()?)
    }

    pub fn get_mut(&mut self, position: usize) -> Option<&mut T> {
        let mut tree = (position < self.len).then_some(&mut self.root)?;
        loop {
            match tree {
                Tree::Leaf(items) => return Some(&mut items[position % FANOUT]),
                Tree::Branch { shift, children } => {
                    tree = Rc::make_mut(&mut children[(position >> *shift) % FANOUT]);
                }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        (0..self.len).map_while(|position| self.get(position))
    }

    /// Adds the positions at which this and a vector of the same length may differ, without
    /// looking into the parts that they share.
    pub fn unshared(&self, other: &Self, positions: &mut Vec<usize>) {
        let mut pending = vec![(0, &self.root, &other.root)];
        while let Some((start, ours, theirs)) = pending.pop() {
            match (ours, theirs) {
                (Tree::Branch { shift, children }, Tree::Branch { children: others, .. }) => {
                    let pairs = children.iter().zip(others).enumerate();
                    let distinct = pairs.filter(|(_, (a, b))| !Rc::ptr_eq(a, b));
                    pending
                        .extend(distinct.map(|(at, (a, b))| (start + (at << shift), &**a, &**b)));
                }
                _ => positions.extend(start..self.len.min(start + FANOUT)),
            }
        }
    }
}

impl<T: Clone> From<Vec<T>> for Vector<T> {
    fn from(items: Vec<T>) -> Self {
        let len = items.len();
        if len <= FANOUT {
            return Self { len, root: Tree::Leaf(items.into()) };
        }
        let mut level: Vec<_> =
            items.chunks(FANOUT).map(|leaf| Rc::new(Tree::Leaf(leaf.into()))).collect();
        let mut shift = BITS;
        while level.len() > FANOUT {
            let branch =
                |children: &[_]| Rc::new(Tree::Branch { shift, children: children.into() });
            level = level.chunks(FANOUT).map(branch).collect();
            shift += BITS;
        }
        Self { len, root: Tree::Branch { shift, children: level.into() } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_changes_one_position_of_one_copy() {
        for len in [1, 32, 33, 1024, 1025, 40_000] {
            for original in [Vector::filled(len, 0), Vector::from(vec![0; len])] {
                let mut copy = original.clone();
                *copy.get_mut(len - 1).unwrap() = 1;
                assert_eq!(copy.iter().position(|&item| item == 1), Some(len - 1));
                assert!(original.iter().all(|&item| item == 0));
                assert!(copy.get(len).is_none());

                let mut unshared = Vec::new();
                original.unshared(&copy, &mut unshared);
                assert!(unshared.contains(&(len - 1)) && unshared.len() <= FANOUT);
            }
        }
    }
}
