//! Positions in one process's catalog, with a type for each of its lists.

use super::{Context, Device, Kernel, Platform, Program, Queue};
use clscope_api::Kind;
use std::ops::{Index, IndexMut};

pub trait Listed {
    const KIND: Kind;

    fn at(position: usize) -> Self;
}

macro_rules! ids {
    ($($id:ident: $entry:ident,)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, borsh::BorshSerialize, borsh::BorshDeserialize)]
        pub struct $id(pub usize);

        impl Listed for $id {
            const KIND: Kind = Kind::$entry;

            fn at(position: usize) -> Self {
                Self(position)
            }
        }

        impl Index<$id> for Vec<$entry> {
            type Output = $entry;

            #[inline]
            fn index(&self, id: $id) -> &$entry {
                &self[id.0]
            }
        }

        impl IndexMut<$id> for Vec<$entry> {
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self[id.0]
            }
        }
    )*};
}

ids! {
    PlatformId: Platform,
    DeviceId: Device,
    ContextId: Context,
    QueueId: Queue,
    ProgramId: Program,
    KernelId: Kernel,
}
