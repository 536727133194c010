//! Independent children, on all cores and in vector lanes.

use super::unwinding::Outcome;
use super::{Activation, FEWEST_IN_LANES, LANES, Runner, Task, Wires};
use crate::schema::{Call, Callee, ProcedureId, Slot};

/// Tasks for one procedure, which share lanes if there are several.
struct Job<'program, 'wires> {
    procedure: ProcedureId,
    calls: Vec<&'program Call>,
    tasks: Vec<Task<'wires>>,
}

impl<'program> Runner<'program> {
    /// If several calls fail, the first is reported, whatever the number of threads or lanes.
    #[inline(never)]
    pub(super) fn call_group(
        &mut self,
        caller: &mut Activation<'program>,
        group: &'program [Call],
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let estimates = self.program.estimates();
        let (work, lanes) = group
            .iter()
            .map(|call| estimates[call.callee.procedure()])
            .fold((0u64, 0), |(work, lanes), it| {
                (work.saturating_add(it.work), lanes + usize::from(it.suits_lanes))
            });
        let forks = self.is_worth_forking(work);
        if !forks && lanes < FEWEST_IN_LANES {
            return group.iter().try_for_each(|call| self.call_child(caller, call, wires));
        }

        let mut jobs = self.jobs(caller, group, wires.reborrow());
        if forks {
            self.run_jobs_in_parallel(caller, &mut jobs);
        } else {
            jobs.iter_mut()
                .filter(|job| job.tasks.len() >= FEWEST_IN_LANES)
                .for_each(|job| self.run_in_lanes(job.procedure, &mut job.tasks));
        }
        let mut tasks =
            Vec::from_iter(jobs.into_iter().flat_map(|job| job.calls.into_iter().zip(job.tasks)));
        tasks.sort_by_key(|(call, _)| std::ptr::from_ref(*call));
        let (field, lists) = (&self.setting.contents.field, &caller.procedure.lists);
        tasks.into_iter().try_for_each(|(call, mut task)| match task.results {
            Some(results) => {
                results.map(|results| caller.frame.set_all(field, &lists[call.results], &results))
            }
            None => self.call_child(caller, call, &mut task.wires),
        })
    }

    /// Each child's wires run from its own first to the next child's.
    fn jobs<'wires>(
        &self,
        caller: &Activation<'program>,
        group: &'program [Call],
        mut wires: Wires<'wires>,
    ) -> Vec<Job<'program, 'wires>> {
        let (field, lists) = (&self.setting.contents.field, &caller.procedure.lists);
        let task = |call: &'program Call| {
            let base = caller.base
                + if let Callee::Child { base, .. } = call.callee { base } else { Slot::FIRST };
            let args = lists[call.args].iter().map(|&it| caller.frame.get(field, it)).collect();
            // A child without slots starts where the next does, and must not take that one's wires.
            let stores = self.program.estimates()[call.callee.procedure()].stores;
            let wires =
                if stores { wires.split_off(base) } else { Wires { values: &mut [], ..wires } };
            (call, Task { base, args, wires, results: None })
        };
        let mut tasks = Vec::from_iter(group.iter().rev().map(task));
        tasks.sort_by_key(|(call, _)| call.callee.procedure());

        let mut jobs = Vec::<Job>::new();
        for (call, task) in tasks {
            let procedure = call.callee.procedure();
            let room = if self.program.estimates()[procedure].suits_lanes { LANES } else { 1 };
            match jobs.last_mut().filter(|job| job.procedure == procedure && job.tasks.len() < room)
            {
                Some(job) => {
                    job.calls.push(call);
                    job.tasks.push(task);
                }
                None => jobs.push(Job { procedure, calls: vec![call], tasks: vec![task] }),
            }
        }
        jobs
    }
}

#[cfg(not(feature = "threads"))]
impl<'program> Runner<'program> {
    fn is_worth_forking(&self, _work: u64) -> bool {
        false
    }

    fn run_jobs_in_parallel(&self, _: &Activation<'program>, _: &mut [Job<'program, '_>]) {}
}

#[cfg(feature = "threads")]
impl<'program> Runner<'program> {
    fn is_worth_forking(&self, work: u64) -> bool {
        /// Each level takes room on the machine's stack, and this many keep any number of cores busy.
        const MOST_FORKS: u32 = 8;
        const LEAST_WORK: u64 = 40_000;
        work >= LEAST_WORK && self.forks < MOST_FORKS && rayon::current_num_threads() > 1
    }

    /// Workers are made once for each thread, since their frames take time to set up.
    fn run_jobs_in_parallel(&self, caller: &Activation<'program>, jobs: &mut [Job<'program, '_>]) {
        use rayon::prelude::*;
        let (program, checks, uses_native, forks) =
            (self.program, self.setting.checks, self.uses_native, self.forks + 1);
        let Activation { id, procedure, base, .. } = *caller;
        let workers = jobs.len().min(rayon::current_num_threads());
        let queue = std::sync::Mutex::new(jobs.iter_mut());
        (0..workers).into_par_iter().for_each(|_| {
            let mut runner = Self { uses_native, forks, ..Self::new(program, checks) };
            let mut stand_in = Activation {
                id,
                procedure,
                code: &[],
                next: 0,
                base,
                frame: runner.take_frame(id),
            };
            while let Some(job) = queue.lock().ok().and_then(|mut jobs| jobs.next()) {
                if job.tasks.len() >= FEWEST_IN_LANES {
                    runner.run_in_lanes(job.procedure, &mut job.tasks);
                } else {
                    for (call, task) in job.calls.iter().zip(&mut job.tasks) {
                        task.results = Some(runner.run_task(&mut stand_in, call, task));
                    }
                }
            }
        });
    }

    /// A worker makes its calls from a frame of its own, in which it has only the arguments.
    fn run_task(
        &mut self,
        stand_in: &mut Activation<'program>,
        call: &Call,
        task: &mut Task<'_>,
    ) -> Outcome<Vec<llzk_field::Felt>> {
        let (field, lists) = (&self.setting.contents.field, &stand_in.procedure.lists);
        stand_in.frame.set_all(field, &lists[call.args], &task.args);
        self.call_child(stand_in, call, &mut task.wires)?;
        Ok(lists[call.results].iter().map(|&it| stand_in.frame.get(field, it)).collect())
    }
}
