//! Guessing which name an author meant.

/// Longer names are generated and not typed, and comparing them takes quadratic time.
const LONGEST: usize = 100;

/// The known name that is nearest, if it is near enough for a slip of the hand.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    (name.len() <= LONGEST).then_some(())?;
    let (lower, most) = (name.to_lowercase(), (name.len() + 1) / 3);
    let plausible =
        known.into_iter().filter(|it| *it != name && it.len().abs_diff(name.len()) <= most);
    let rated = plausible.map(|it| (strsim::osa_distance(&lower, &it.to_lowercase()), it));
    rated.filter(|&(distance, _)| distance <= most).min().map(|(_, it)| it)
}

/// The end of a message about an unknown name, which is empty if none is near. `sigil` goes before
/// the name that it suggests.
pub fn did_you_mean<'a>(
    sigil: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let suggest = |it: &str| format!("; did you mean `{sigil}{}`?", it.escape_debug());
    nearest(name, known).map(suggest).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["Poseidon", "Num2Bits", "in", "out", "x"];
        assert_eq!(nearest("Posiedon", known), Some("Poseidon"));
        assert_eq!(nearest("num2bits", known), Some("Num2Bits"));
        assert_eq!(nearest("inn", known), Some("in"));
        assert_eq!(nearest("y", known), None);
        assert_eq!(nearest("Pedersen", known), None);
    }
}
