//! Names from the source as identifiers of Lean.

use llzk_ir::UniqueNames;

/// Lean's and Mathlib's keywords, as far as a name could spell them.
const KEYWORDS: &str = "_ abbrev alias assert at attribute axiom break by calc catch class continue \
    decreasing_by def deriving do elab else end example exists export extends finally for forall from \
    fun have haveI hiding if import in include inductive infix infixl infixr initialize instance \
    lemma let letI local macro match matches meta module mut mutual namespace nofun nomatch \
    noncomputable nonrec notation omit opaque open partial postfix prefix private protected Prop \
    public renaming repeat return scoped section set_option show sorry Sort structure suffices syntax \
    termination_by then theorem this to try Type universe unless unsafe until using variable where \
    while with without bif coinductive dsimproc generalizing idbg let_fun max_prec mod_cast nat_lit \
    no_index reprove seal simproc unseal dbg_trace by_elab eval_prec eval_prio include_str init_quot \
    let_delayed let_expr let_tmp macro_rules match_expr run_cmd show_term test_extern";

/// What the printed text refers to, and so no name may hide.
const USED: &str = "f pure constrainEq constrainR1CS witness Witnessable ZKExpr ZKBuilder Field \
    PUnit Bool bool cast";

/// What Lean defines for every structure.
const GENERATED: &str = "mk rec recOn casesOn noConfusion noConfusionType ctorIdx";

/// The names of gates and operations that Lean or Mathlib has taken for structures of its own.
const DEFINED: &str = "Add And Append Array Div Empty Eq Fin Function Group Iff Int Inv LE List LT Max \
    Min Mod Module Mul Nat Ne Neg Not One Option Or Ord Pow Prod RAM Ring Set String Sub Sum Unit \
    Vector Xor Zero";

/// The identifiers that are in use at some place.
pub struct Identifiers(UniqueNames);

impl Identifiers {
    fn without(lists: &[&str]) -> Self {
        let mut names = UniqueNames::default();
        lists.iter().flat_map(|list| list.split(' ')).for_each(|name| names.reserve(name));
        Self(names)
    }

    pub fn of_module() -> Self {
        Self::without(&[USED, DEFINED])
    }

    pub fn of_structure() -> Self {
        Self::without(&[USED, GENERATED])
    }

    pub fn of_function() -> Self {
        Self::without(&[USED])
    }

    /// Keeps names from hiding an identifier that is made elsewhere.
    pub fn reserve(&mut self, identifier: &str) {
        let quoted = identifier.strip_prefix('«').and_then(|rest| rest.split('»').next());
        self.0.reserve(quoted.or(identifier.split('.').next()).unwrap_or_default());
    }

    pub fn fresh(&mut self, name: &str) -> String {
        quoted(&self.0.fresh(&quotable(name)))
    }
}

/// An identifier of another file, which may have several parts.
pub fn foreign(name: &str) -> String {
    name.split('.').map(|part| quoted(&quotable(part))).collect::<Vec<_>>().join(".")
}

fn quotable(name: &str) -> String {
    if name.is_empty() {
        "x".into()
    } else {
        name.replace(|c: char| c == '»' || c.is_control(), "_")
    }
}

fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && !KEYWORDS.split(' ').any(|keyword| keyword == name);
    if is_plain { name.to_owned() } else { format!("«{name}»") }
}
