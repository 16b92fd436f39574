//! Follows events from the call that makes one to the calls that wait for it.

use super::{Party, Place};
use clscope_api::{Class, Kind, Param, Returns, Scalar};
use clscope_model::call::Call;
use clscope_model::{Model, Name};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The commands of different queues complete in any order, so a dependency waits for both its ends.
enum Maker {
    Unsettled { waiting: Vec<Party> },
    Completed(Party),
}

type Shared = Rc<RefCell<Maker>>;

/// A call's ties to others, until it is known where its command lies.
pub struct Ties {
    pub call: u64,
    made: Option<Shared>,
    awaited: Vec<Shared>,
}

#[derive(Default)]
pub struct Events {
    /// The name tells an event from a later one with its handle, made out of scope.
    by_handle: FxHashMap<u64, (Name, Shared)>,
}

impl Events {
    /// The ties of call number `number`, which the model already shows.
    pub fn tie(&mut self, number: u64, call: &Call, model: &Model) -> Ties {
        let mut ties = Ties { call: number, made: None, awaited: Vec::new() };
        if call.failed() || call.known.class == Class::SetArgument {
            return ties;
        }
        let event = Scalar::Handle(Kind::Event);
        let name = |handle, time_ns| model.objects.name(Kind::Event, handle, time_ns);
        let makers = [call.wait_list(), call.words(Param::event_list)]
            .into_iter()
            .find(|list| !list.is_empty())
            .into_iter()
            .flatten()
            .filter_map(|&handle| {
                let (known, maker) = self.by_handle.get(&handle)?;
                (name(handle, call.raw.start_ns())? == *known).then(|| maker.clone())
            });
        ties.awaited = makers.collect();
        let Some(end_ns) = call.end_ns else { return ties };
        let made = match call.event_out() {
            _ if call.returns() == Returns::Value(event) => Some(call.raw.result()),
            handles => handles.first().copied(),
        };
        if let Some((handle, name)) = made.and_then(|made| Some((made, name(made, end_ns)?))) {
            let maker = Rc::new(RefCell::new(Maker::Unsettled { waiting: Vec::new() }));
            self.by_handle.insert(handle, (name, maker.clone()));
            ties.made = Some(maker);
        }
        ties
    }
}

impl Ties {
    /// Gives `emit` the waiting and the awaited end of each dependency that is now whole.
    pub fn complete(self, place: Option<Place>, mut emit: impl FnMut(Party, Party)) {
        let own = Party { call: self.call, place };
        for maker in self.awaited {
            match &mut *maker.borrow_mut() {
                Maker::Unsettled { waiting } => waiting.push(own),
                Maker::Completed(awaited) => emit(own, *awaited),
            }
        }
        if let Some(Maker::Unsettled { waiting }) =
            self.made.map(|maker| maker.replace(Maker::Completed(own)))
        {
            waiting.into_iter().for_each(|waiting| emit(waiting, own));
        }
    }
}
