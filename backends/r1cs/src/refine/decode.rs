//! Letting many tests and comparisons of one small value share one decoding.
//!
//! The value has been split into at most eight digits. Products of those give a flag for each setting
//! of the low half and of the high half, so that any function of one half is linear. Whether the value
//! equals a constant, and each digit of its distance from one, is `a(high) + b(high)·c(low)`: one row.
//! That is checked for every setting of the digits.
//!
//! The products are the only wires that the optimiser adds. Main computes them, so the value must be
//! one of its own.

use std::ops::Range;

use indexmap::IndexMap;
use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var, constant_term, variables};
use llzk_rows::rows::Owner;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Literal;
use super::netlist::{Netlist, Node, NodeId, Readers};
use crate::added::{AddedWires, DigitPattern};
use crate::draft::{Draft, Origin, Place};
use crate::journal::{Cases, Entry, Terms};

const DIGITS: Range<usize> = 4..9;
const MOST_DIGITS: usize = DIGITS.end - 1;
/// Integers of this size, and their sums, are far from wrapping around a field of 31 bits.
const LARGEST: i64 = 1 << 20;

/// Coefficients of the constant, of eight digits, and of the products.
type Form = [i64; 32];

/// A row that fixes a variable.
type Fixing = (Var, [Terms; 3]);

pub struct Decoding {
    digits: Vec<Literal>,
    /// The products, and the results that are read.
    pub kept: Vec<Fixing>,
    /// For each of those, the owner of the split or of the user that it replaces.
    pub owners: Vec<Owner>,
    unread: Vec<Fixing>,
    /// The tests and splits, each with its value in terms of the digits.
    users: Vec<(NodeId, Terms)>,
}

/// A constant plus multiples of the digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Affine {
    constant: i64,
    weights: [i64; MOST_DIGITS],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    IsZero,
    Digit(usize),
}

/// The flags for some number of digits.
struct Basis {
    count: usize,
    /// The factors of each product, and the digits that it is the flag of.
    products: Vec<([Form; 2], Range<usize>, u64)>,
    halves: [Vec<Form>; 2],
    /// `[b, c, a]`, if the answer is `a + b·c`.
    answers: FxHashMap<(Affine, Question), Option<[Form; 3]>>,
}

fn unit(position: usize) -> Form {
    std::array::from_fn(|at| i64::from(at == position))
}

fn combine<'a>(terms: impl IntoIterator<Item = (i64, &'a Form)>) -> Form {
    let add = |sum: Form, (scale, form): (i64, &Form)| {
        std::array::from_fn(|at| sum[at] + scale * form[at])
    };
    terms.into_iter().fold([0; 32], add)
}

impl Basis {
    fn new(count: usize) -> Self {
        let mut this = Self {
            count,
            products: Vec::new(),
            halves: Default::default(),
            answers: FxHashMap::default(),
        };
        this.halves = [0..count / 2, count / 2..count].map(|digits| this.flags(digits));
        this
    }

    /// One for each setting of the digits. Where a part is 0, the flag is what the others leave.
    fn flags(&mut self, digits: Range<usize>) -> Vec<Form> {
        if digits.len() == 1 {
            let digit = unit(1 + digits.start);
            return vec![combine([(1, &unit(0)), (-1, &digit)]), digit];
        }
        let middle = digits.start + digits.len() / 2;
        let [low, high] = [digits.start..middle, middle..digits.end].map(|part| self.flags(part));
        let mut flags = vec![[0; 32]; low.len() * high.len()];
        for setting in (0..flags.len()).rev() {
            let (l, h) = (setting % low.len(), setting / low.len());
            let rest = |whole: &Form, others: &mut dyn Iterator<Item = usize>| {
                combine(others.map(|other| (-1, &flags[other])).chain([(1, whole)]))
            };
            flags[setting] = match (l, h) {
                (_, 0) => rest(&low[l], &mut (1..high.len()).map(|h| l + h * low.len())),
                (0, _) => rest(&high[h], &mut (setting + 1..setting + low.len())),
                _ => {
                    self.products.push(([low[l], high[h]], digits.clone(), setting as u64));
                    unit(MOST_DIGITS + self.products.len())
                }
            };
        }
        flags
    }

    fn answer(&mut self, value: Affine, question: Question) -> Option<[Form; 3]> {
        let (count, [lows, highs]) = (self.count, &self.halves);
        *self.answers.entry((value, question)).or_insert_with(|| {
            let table = |h: usize, l: usize| {
                let digits = (0..count)
                    .map(|at| ((h * lows.len() + l) >> at & 1) as i64 * value.weights[at]);
                let integer = value.constant + digits.sum::<i64>();
                match question {
                    Question::IsZero => i64::from(integer == 0),
                    Question::Digit(position) => integer >> position.min(63) & 1,
                }
            };
            let change = |h, l| table(h, l) - table(h, 0);
            let cases = || (0..highs.len()).flat_map(|h| (0..lows.len()).map(move |l| (h, l)));
            let (row, column) = cases().find(|&(h, l)| change(h, l) != 0).unwrap_or_default();
            // A change is 1 or -1, and so is its own inverse.
            let (b, c) = (|h| change(h, column) * change(row, column), |l| change(row, l));
            let form =
                |flags: &[Form], at: &dyn Fn(usize) -> i64| combine((0..).map(at).zip(flags));
            let is_exact = cases().all(|(h, l)| change(h, l) == b(h) * c(l));
            is_exact.then(|| [form(highs, &b), form(lows, &c), form(highs, &|h| table(h, 0))])
        })
    }
}

/// A test or a split that a decoding can answer.
struct User {
    id: NodeId,
    spelled: Terms,
    /// Each result, whether it is read, and its forms.
    results: Vec<(Literal, bool, [Form; 3])>,
    saved_rows: usize,
}

/// Turns forms into terms.
struct Writer<'a> {
    coeffs: &'a mut Coeffs,
    sum: &'a mut Sum,
    /// What each coefficient of a form is of.
    meanings: Vec<Option<Literal>>,
}

impl Writer<'_> {
    fn terms(&mut self, form: &Form, sign: i64, result: Option<Literal>) -> Terms {
        let meanings = self.meanings.iter().copied();
        let terms = form
            .iter()
            .map(|coeff| coeff * sign)
            .zip(meanings)
            .chain(result.map(|it| (1, Some(it))));
        for (coeff, meaning) in terms.filter(|term| term.0 != 0) {
            let coeff = self.coeffs.intern(self.coeffs.field.small_element(coeff));
            match meaning {
                Some(literal) => {
                    self.sum.add_scaled(self.coeffs, &literal.terms(self.coeffs), coeff)
                }
                None => self.sum.add(self.coeffs, Term { var: Var::ONE, coeff }),
            }
        }
        self.sum.finish().to_vec()
    }

    fn fixing(&mut self, result: Literal, [b, c, a]: &[Form; 3]) -> Fixing {
        (
            result.var,
            [self.terms(b, 1, None), self.terms(c, 1, None), self.terms(a, -1, Some(result))],
        )
    }
}

impl Netlist {
    pub fn share_decodings(
        &mut self,
        coeffs: &mut Coeffs,
        draft: &mut Draft,
        added: &mut AddedWires,
    ) {
        let is_source = |node: &Node| matches!(node, Node::Split(it) if it.spelled.is_none() && DIGITS.contains(&it.digits.len()));
        if coeffs.field.bits() < 31 || !self.nodes.values().any(is_source) {
            return;
        }
        let live = self.live();
        let mut by_source = IndexMap::<NodeId, Vec<(NodeId, Terms)>, FxBuildHasher>::default();
        for id in live.iter() {
            let spelled = match &self.nodes[id] {
                Node::Test(test) if !test.is_one_hot => {
                    self.spell(coeffs, &test.parts.subject.clone())
                }
                Node::Split(split)
                    if split.fusion.word.is_none() && !self.fused_rows.contains_key(&id) =>
                {
                    split.spelled.as_ref().filter(|it| variables(it).len() <= MOST_DIGITS).cloned()
                }
                _ => None,
            };
            let Some(spelled) = spelled else { continue };
            let source =
                variables(&spelled).first().and_then(|term| self.producers[term.var].expand());
            if let Some(source) = source.filter(|&source| is_source(&self.nodes[source])) {
                by_source.entry(source).or_default().push((id, spelled));
            }
        }
        by_source.retain(|_, users| users.len() > 1);
        if by_source.is_empty() {
            return;
        }
        let (readers, mut bases) =
            (self.readers(live.iter()), Vec::from_iter(DIGITS.map(Basis::new)));
        for (source, users) in by_source {
            let Node::Split(split) = &self.nodes[source] else { continue };
            let (digits, basis) = (&split.digits, &mut bases[split.digits.len() - DIGITS.start]);
            let user = |(id, spelled)| self.user(coeffs, &readers, basis, digits, id, spelled);
            let users: Vec<User> = users.into_iter().filter_map(user).collect();
            if users.iter().map(|user| user.saved_rows).sum::<usize>() > basis.products.len()
                && let Some(decoding) = self.decode(coeffs, draft, added, basis, source, users)
            {
                self.decoded.extend(decoding.users.iter().map(|user| user.0));
                self.decodings.push(decoding);
            }
        }
    }

    fn user(
        &self,
        coeffs: &Coeffs,
        readers: &Readers,
        basis: &mut Basis,
        digits: &[Literal],
        id: NodeId,
        spelled: Terms,
    ) -> Option<User> {
        let small = |coeff| coeffs.field.as_small(coeffs[coeff], LARGEST);
        let mut value =
            Affine { constant: small(constant_term(&spelled))?, weights: [0; MOST_DIGITS] };
        for term in variables(&spelled) {
            let (at, weight) =
                (digits.iter().position(|it| it.var == term.var)?, small(term.coeff)?);
            value.weights[at] = if digits[at].is_negated { -weight } else { weight };
            value.constant += if digits[at].is_negated { weight } else { 0 };
        }
        let (questions, rows): (Vec<(Literal, Question)>, usize) = match &self.nodes[id] {
            Node::Test(test) => (vec![(test.parts.flag, Question::IsZero)], 2),
            Node::Split(split) => (
                split.digits.iter().copied().zip((0..).map(Question::Digit)).collect(),
                split.digits.len(),
            ),
            _ => return None,
        };
        let is_read = |var| self.is_pinned(var) || readers.of(var).len() > 0;
        let result = |(it, question): (Literal, _)| {
            Some((it, is_read(it.var), basis.answer(value, question)?))
        };
        let results: Vec<_> = questions.into_iter().map(result).collect::<Option<_>>()?;
        let saved_rows = rows - results.iter().filter(|result| result.1).count();
        (saved_rows > 0).then_some(User { id, spelled, results, saved_rows })
    }

    fn decode(
        &self,
        coeffs: &mut Coeffs,
        draft: &mut Draft,
        added: &mut AddedWires,
        basis: &Basis,
        source: NodeId,
        users: Vec<User>,
    ) -> Option<Decoding> {
        let Node::Split(split) = &self.nodes[source] else { return None };
        let value =
            self.plus_digits(coeffs, self.rows.get(split.row)[2], &split.digits, Coeff::ONE);
        let &[Term { var, coeff }] = variables(&value) else { return None };
        let Origin::Below(place) = draft.vars[var] else { return None };
        let (node, scale, offset) =
            (added.node_in(place.slot)?, coeffs[coeff], coeffs[constant_term(&value)]);

        let mut meanings = vec![None; 1 + MOST_DIGITS];
        meanings[1..]
            .iter_mut()
            .zip(&split.digits)
            .for_each(|(meaning, &digit)| *meaning = Some(digit));
        let mut writer = Writer { coeffs, sum: &mut draft.sum, meanings };
        let (mut kept, mut unread) = (Vec::new(), Vec::new());
        for &([a, b], ref digits, setting) in &basis.products {
            let slot =
                added.add(DigitPattern { node, scale, offset, digits: digits.clone(), setting });
            let var = draft.vars.push(Origin::Below(Place::ITSELF.offset(slot)));
            let product = Literal { var, is_negated: false };
            kept.push(writer.fixing(product, &[a, b, [0; 32]]));
            writer.meanings.push(Some(product));
        }
        let mut owners = vec![self.rows.owners[split.row]; kept.len()];
        for user in &users {
            for (result, is_read, forms) in &user.results {
                if *is_read { &mut kept } else { &mut unread }.push(writer.fixing(*result, forms));
            }
            let owner = match &self.nodes[user.id] {
                Node::Test(test) => test.owner,
                Node::Split(split) => self.rows.owners[split.row],
                _ => unreachable!("only tests and splits are users"),
            };
            owners.resize(kept.len(), owner);
        }
        let users = users.into_iter().map(|user| (user.id, user.spelled)).collect();
        Some(Decoding { digits: split.digits.clone(), owners, kept, unread, users })
    }

    /// A test's inverse is that of its subject plus its flag, which is never 0.
    pub fn prove_decoding(
        &self,
        coeffs: &mut Coeffs,
        draft: &mut Draft,
        decoding: &Decoding,
        proof: &mut Vec<Entry>,
    ) {
        let Decoding { digits, kept, unread, users, .. } = decoding;
        proof.extend(unread.iter().cloned().map(|(var, row)| Entry::Solve { var, row }));
        let (mut premises, mut conclusions) = ([&kept[..], unread].concat(), Vec::new());
        for (id, spelled) in users {
            match &self.nodes[*id] {
                Node::Test(test) => {
                    let (inverse, flag, square) =
                        (test.parts.inverse, test.parts.flag, draft.vars.push(Origin::Proof));
                    let value = self.plus_digits(coeffs, spelled, &[flag], Coeff::ONE);
                    premises.push((square, [value.clone(), value.clone(), vec![square.into()]]));
                    premises
                        .push((inverse.var, [vec![square.into()], vec![inverse], value.clone()]));
                    proof.push(Entry::Invert { value, square, inverse });
                    conclusions.push([
                        spelled.clone(),
                        vec![inverse],
                        (!flag).terms(coeffs).to_vec(),
                    ]);
                    conclusions.push([spelled.clone(), flag.terms(coeffs).to_vec(), vec![]]);
                }
                Node::Split(split) => {
                    let row = self.plus_digits(coeffs, spelled, &split.digits, coeffs.minus_one);
                    conclusions.push([vec![], vec![], row]);
                    conclusions.extend(
                        split.digits.iter().map(|it| [(); 3].map(|()| vec![it.var.into()])),
                    );
                }
                _ => {}
            }
        }
        let bits = digits.iter().map(|digit| digit.var).collect();
        proof.push(Entry::Cases(Box::new(Cases { bits, premises, conclusions })));
    }
}
