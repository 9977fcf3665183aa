//! Where things were last found in a site's lists, so that a look-up on a large site is no search.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::sync::RwLock;

use uuid::Uuid;

use super::NameKey;

/// A list up to this long is quicker to search.
const SHORT: usize = 48;

/// No part of a site's value. A position is checked before it is used, so the lists may be edited freely.
#[derive(Default)]
pub struct Positions {
    pub(super) by_id: Remembered<Uuid>,
    pub(super) boards: Remembered<NameKey>,
}

pub(super) struct Remembered<K>(RwLock<HashMap<K, usize>>);

impl<K> Default for Remembered<K> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Clone + Eq + Hash> Remembered<K> {
    pub(super) fn find<'a, T>(&self, list: &'a [T], key: &K, key_of: impl Fn(&T) -> &K) -> Option<&'a T> {
        let fits = |item: &T| key_of(item) == key;
        if list.len() <= SHORT {
            return list.iter().find(|item| fits(item));
        }
        // The engine shares a site with the doors, so it searches rather than wait for one of them.
        let last = self.0.try_read().ok().and_then(|known| known.get(key).copied());
        last.and_then(|position| list.get(position)).filter(|item| fits(item)).or_else(|| {
            let position = list.iter().position(fits)?;
            if let Ok(mut known) = self.0.try_write() {
                known.insert(key.clone(), position);
            }
            list.get(position)
        })
    }
}

/// A copy is made to be edited.
impl Clone for Positions {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Positions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Positions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[cfg(test)]
mod tests {
    use crate::{Name, Place, PlaceId, PlaceKind, Site};

    #[test]
    fn a_long_list_may_be_edited_between_look_ups() {
        let place = |_| Place {
            id: PlaceId::random(),
            name: Name::literal("Bed"),
            kind: PlaceKind::Bay,
            parent: None,
        };
        let mut site = Site { places: (0..100).map(place).collect(), ..Site::default() };
        let ids: Vec<_> = site.places.iter().map(|place| place.id).collect();
        let found = |site: &Site| Vec::from_iter(ids.iter().filter_map(|id| Some(site.place(*id)?.id)));
        assert_eq!(found(&site), ids);
        assert_eq!(found(&site), ids);
        site.places.reverse();
        site.places.drain(..30);
        assert_eq!(found(&site), ids[..70]);
    }

    #[test]
    fn a_look_up_waits_for_no_lock() {
        let (remembered, list) = (super::Remembered::<u8>::default(), Vec::from_iter(0..100_u8));
        let _held = remembered.0.write().unwrap();
        assert_eq!(remembered.find(&list, &99, |item| item), Some(&99));
    }
}
