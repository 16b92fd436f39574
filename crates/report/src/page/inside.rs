//! PLACEHOLDER: the pieces named `inside` and `inside/…`.

use super::Site;

/// What is kept between requests.
#[derive(Default)]
pub struct Cache {}

/// The pieces that a file should hold, the most wanted first.
pub fn names(_: &Site) -> Vec<String> {
    Vec::new()
}

pub fn piece(site: &Site, _rest: &str) -> Result<Option<Vec<u8>>, String> {
    let _ = &site.inside;
    Ok(None)
}
