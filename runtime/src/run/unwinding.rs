//! A failure on its way out of nested calls, which gathers the path of its component.

use cranelift_entity::EntityRef;
use llzk_field::Felt;

use crate::failure::{Cause, Failure, SourcePlace};
use crate::schema::{
    Call, Callee, Check, ComponentId, Contents, NamingId, Place, Procedure, Role, SiteId, Within,
};

pub type Outcome<T = ()> = Result<T, Box<Unwinding>>;

pub struct Unwinding {
    place: Option<Place>,
    cause: Cause,
    sides: Option<Box<[Felt; 2]>>,
    /// The component within each instance, innermost first.
    components: Vec<(NamingId, ComponentId)>,
}

impl Unwinding {
    #[cold]
    pub fn new(place: Option<Place>, cause: Cause) -> Box<Self> {
        Box::new(Self { place, cause, sides: None, components: Vec::new() })
    }

    #[cold]
    pub fn past_limit(routine: &Procedure, cause: Cause) -> Box<Self> {
        Self::new(if let Role::Routine { place } = routine.role { place } else { None }, cause)
    }

    #[cold]
    pub fn of_check(
        check: &Check,
        procedure: &Procedure,
        site: SiteId,
        sides: Box<[Felt; 2]>,
    ) -> Box<Self> {
        let mut this =
            Self::new(check.place, check.message.clone().map_or(Cause::Constraint, Cause::Trap));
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
        let component = self.components.iter().rev().fold("main".into(), |path: String, within| {
            let (naming, component) = *within;
            contents.namings[naming].name_signal(component.index(), &path)
        });
        let place = self.place.map(|Place { file, line, column }| SourcePlace {
            file: contents.files[file].clone(),
            line,
            column,
        });
        Failure { place, component, cause: self.cause, sides: self.sides }
    }
}
