//! The open parts of types, and what is known about them.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_ir::{Attr, Ir};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hole(u32);
entity_impl!(Hole, "hole");

/// A type, or a size or an argument in one, with its open parts numbered.
#[derive(Clone)]
pub enum Shape {
    Hole(Hole),
    /// A number, or a struct that stands for no other.
    Known(Attr),
    /// A symbol or anything else whose value is not known here.
    Opaque(Attr),
    /// An array's sizes and then its element, a struct's arguments, or a pod's records.
    Parts(Rc<[Shape]>),
}

impl Shape {
    pub fn parts(&self) -> &[Self] {
        if let Self::Parts(parts) = self { parts } else { &[] }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing has reached it.
    Empty,
    Filled(Attr),
    /// Different things reach it, or something unknown.
    Mixed,
    /// The other hole speaks for both.
    Joined(Hole),
}

/// A union-find of holes that have to be filled alike.
#[derive(Default)]
pub struct Holes(PrimaryMap<Hole, State>);

impl Holes {
    pub fn add(&mut self) -> Shape {
        Shape::Hole(self.0.push(State::Empty))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn leader(&mut self, mut hole: Hole) -> Hole {
        while let State::Joined(next) = self.0[hole] {
            if let State::Joined(_) = self.0[next] {
                self.0[hole] = self.0[next];
            }
            hole = next;
        }
        hole
    }

    /// The one thing that reaches a hole, if `shape` is one.
    pub fn filling(&mut self, shape: &Shape) -> Option<Attr> {
        let &Shape::Hole(hole) = shape else { return None };
        let leader = self.leader(hole);
        if let State::Filled(attr) = self.0[leader] { Some(attr) } else { None }
    }

    /// The filling of a size or a template argument.
    pub fn number(&mut self, ir: &Ir, shape: &Shape) -> Option<Attr> {
        self.filling(shape).filter(|&attr| ir.integer(attr).is_some())
    }

    fn learn(&mut self, hole: Hole, news: State) {
        let leader = self.leader(hole);
        self.0[leader] = match self.0[leader] {
            State::Empty => news,
            state if news == State::Empty || news == state => state,
            _ => State::Mixed,
        };
    }

    /// Makes every hole in `shape` stay open.
    pub fn spoil(&mut self, shape: &Shape) {
        match shape {
            &Shape::Hole(hole) => self.learn(hole, State::Mixed),
            _ => shape.parts().iter().for_each(|part| self.spoil(part)),
        }
    }

    pub fn flow(&mut self, from: &Shape, to: &Shape) {
        match (from, to) {
            (&Shape::Hole(from), &Shape::Hole(to)) => {
                let [from, to] = [from, to].map(|hole| self.leader(hole));
                if from != to {
                    let state = std::mem::replace(&mut self.0[from], State::Joined(to));
                    self.learn(to, state);
                }
            }
            (&Shape::Hole(hole), &Shape::Known(attr))
            | (&Shape::Known(attr), &Shape::Hole(hole)) => self.learn(hole, State::Filled(attr)),
            (Shape::Parts(from), Shape::Parts(to)) if from.len() == to.len() => {
                from.iter().zip(&**to).for_each(|(from, to)| self.flow(from, to));
            }
            _ => self.spoil(to),
        }
    }
}
