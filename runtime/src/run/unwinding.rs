//! A failure on its way out of nested calls, which gathers the path of its component.

use cranelift_entity::EntityRef;
use llzk_field::Felt;

use crate::failure::{Cause, Details, Failure, Note, SourcePlace};
use crate::schema::{
    Call, Callee, Check, CheckId, ComponentId, Contents, Mention, NamingId, Place, Procedure, Role,
    SiteId, Within,
};

pub type Outcome<T = ()> = Result<T, Box<Unwinding>>;

pub struct Unwinding {
    place: Option<Place>,
    cause: Cause,
    sides: Option<Box<[Felt; 2]>>,
    check: Option<CheckId>,
    /// The component within each instance, innermost first.
    components: Vec<(NamingId, ComponentId)>,
}

impl Unwinding {
    #[cold]
    pub fn new(place: Option<Place>, cause: Cause) -> Box<Self> {
        Box::new(Self { place, cause, sides: None, check: None, components: Vec::new() })
    }

    #[cold]
    pub fn past_limit(routine: &Procedure, cause: Cause) -> Box<Self> {
        Self::new(if let Role::Routine { place } = routine.role { place } else { None }, cause)
    }

    #[cold]
    pub fn of_check(
        id: CheckId,
        check: &Check,
        procedure: &Procedure,
        site: SiteId,
        sides: Box<[Felt; 2]>,
    ) -> Box<Self> {
        let mut this =
            Self::new(check.place, check.message.clone().map_or(Cause::Constraint, Cause::Trap));
        this.check = Some(id);
        this.sides = check.message.is_none().then_some(sides);
        this.within(procedure, Within { site, component: check.component })
    }

    #[cold]
    pub fn out_of(self: Box<Self>, caller: &Procedure, call: &Call) -> Box<Self> {
        let component = match call.callee {
            Callee::Child { component, .. } => component,
            Callee::Routine { .. } => ComponentId::default(),
        };
        self.within(caller, Within { site: call.site, component })
    }

    /// A routine has no sites, and adds nothing.
    fn within(mut self: Box<Self>, procedure: &Procedure, innermost: Within) -> Box<Self> {
        let mut next = Some(innermost);
        while let Some(Within { site, component }) = next
            && let Some(site) = procedure.sites.get(site)
        {
            self.components.push((site.naming, component));
            next = site.within;
        }
        self
    }

    pub fn explain(self, contents: &Contents) -> Failure {
        let locate = |place: Option<Place>| {
            let Place { file, line, column } = place?;
            Some(SourcePlace { file: contents.files.get(file)?.clone(), line, column })
        };
        let labels = |depth: usize| contents.labels.get().instances.get(self.components[depth].0);
        let (mut path, mut notes) =
            ("main".to_owned(), Vec::from_iter(self.name_signals(contents)));
        for (depth, &(naming, component)) in self.components.iter().enumerate().rev() {
            path = contents.namings[naming].name_signal(component.index(), &path);
            let origin =
                labels(depth).and_then(|own| own.origins.iter().rfind(|it| it.first <= component));
            let place = origin.and_then(|origin| locate(origin.place));
            if let Some(child) = depth.checked_sub(1).and_then(labels).filter(|_| place.is_some()) {
                notes.push(Note { place, text: format!("`{path}` is this `{}`", child.title) });
            }
        }
        let sides = self.sides.map(|sides| *sides);
        let readable_sides = sides.map(|sides| sides.map(|side| contents.field.readable(side)));
        let details = Box::new(Details { sides, readable_sides, notes });
        Failure { place: locate(self.place), component: path, cause: self.cause, details }
    }

    fn name_signals(&self, contents: &Contents) -> Option<Note> {
        let (labels, own) = (contents.labels.get(), &contents.namings[self.components.first()?.0]);
        let position = labels.constraints.binary_search_by_key(&self.check?, |it| it.check).ok()?;
        let name = |mention: &Option<Mention>| {
            let Some(Mention { component, naming, signal }) = *mention else {
                return Some("others".into());
            };
            let path = own.name_signal(component.index(), "");
            let name = labels.instances.get(naming)?.signals.name_signal(signal as usize, &path);
            Some(format!("`{}`", name.strip_prefix('.').unwrap_or(&name)))
        };
        let names: Vec<String> =
            labels.constraints[position].signals.iter().map(name).collect::<Option<_>>()?;
        let text = match names.split_last()? {
            (only, []) => format!("it is on {only}"),
            (last, rest) => format!("it is on {} and {last}", rest.join(", ")),
        };
        Some(Note { place: None, text })
    }
}
