//! What a call costs, and so whether threads or lanes pay for it.

use cranelift_entity::SecondaryMap;

use crate::schema::{Contents, Instr, Procedure, ProcedureId};

#[derive(Clone, Copy, Default)]
pub struct Estimate {
    /// Roughly the time of one call, callees included, in additions.
    pub work: u64,
    /// Whether it can run in lanes, and most of its work has a version for them.
    pub suits_lanes: bool,
    /// Whether it or a callee stores a wire. This is exact.
    pub stores: bool,
}

pub type Estimates = SecondaryMap<ProcedureId, Estimate>;

#[derive(Clone, Copy, Default)]
struct Survey {
    work: u64,
    /// The part of `work` that each lane does by itself.
    apart: u64,
    /// It or a callee has something that lanes cannot do at all.
    bars_lanes: bool,
    height: u32,
    stores: bool,
}

/// Calls in lanes use the machine's stack, and a frame in lanes is ten times the size.
const MOST_HEIGHT: u32 = 64;
const MOST_FRAME_BYTES: u64 = 32 << 20;
/// What it takes to bring one lane to the executor and back.
const DETOUR: u64 = 16;
/// A guess for a loop.
const TURNS: u64 = 16;

pub fn estimate(contents: &Contents, has_lanes: bool) -> Estimates {
    let mut surveys = SecondaryMap::<ProcedureId, Survey>::new();
    let (routines, components): (Vec<_>, Vec<_>) =
        contents.procedures.iter().partition(|it| it.1.is_routine());
    // Routines mostly call later ones, but only this is sure to find state that they reach.
    let routines_have_state = routines.iter().any(|it| it.1.code.iter().any(Instr::touches_state));
    for (id, procedure) in routines.into_iter().rev() {
        let work = survey(procedure, &surveys).work;
        surveys[id] =
            Survey { work, apart: work, bars_lanes: routines_have_state, ..Survey::default() };
    }
    for (id, procedure) in components {
        surveys[id] = survey(procedure, &surveys);
        surveys[id].bars_lanes |=
            procedure.on_bits().is_some_and(|other| surveys[other].bars_lanes);
    }
    let estimate = |Survey { work, apart, bars_lanes, stores, .. }| Estimate {
        stores,
        work,
        suits_lanes: has_lanes && !bars_lanes && apart < work / 4,
    };
    surveys.iter().map(|(id, &survey)| (id, estimate(survey))).collect()
}

fn survey(procedure: &Procedure, known: &SecondaryMap<ProcedureId, Survey>) -> Survey {
    let frame_bytes = 320 * u64::from(procedure.felts) + 64 * u64::from(procedure.words);
    let mut own = Survey {
        bars_lanes: procedure.arrays > 0 || frame_bytes > MOST_FRAME_BYTES,
        ..Survey::default()
    };
    let mut turns = 1;
    for instr in &procedure.code {
        own.bars_lanes |= instr.touches_state();
        own.stores |= matches!(instr, Instr::Store { .. } | Instr::StoreWord { .. });
        own.work += match *instr {
            Instr::Mul { .. } | Instr::Prepare { .. } | Instr::MulPrepared { .. } => 6,
            Instr::Dot { products, .. } => 4 * u64::from(products.len),
            Instr::Invert { srcs, .. } => 600 + 24 * u64::from(srcs.len),
            Instr::Op { .. } | Instr::Pick { .. } | Instr::Copy { .. } => {
                own.apart += DETOUR;
                DETOUR
            }
            Instr::Branch { .. } => {
                (own.bars_lanes, turns) = (true, TURNS);
                1
            }
            _ => 1,
        };
    }
    for callee in procedure.lists.calls.iter().map(|call| known[call.callee.procedure()]) {
        own.work = own.work.saturating_add(callee.work);
        own.apart = own.apart.saturating_add(callee.apart);
        own.stores |= callee.stores;
        own.height = own.height.max(callee.height + 1);
        own.bars_lanes |= callee.bars_lanes || own.height > MOST_HEIGHT;
    }
    Survey { work: own.work.saturating_mul(turns), ..own }
}
