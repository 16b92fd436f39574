//! Finds literals of type `double` on a line of OpenCL C.

use clscope_api::source::Lexer;

/// A line that names the type means to use it.
pub fn has_stray_literal(text: &str) -> bool {
    has_double_literal(text) && !Lexer::new(text).any(|token| token.text.starts_with("double"))
}

fn has_double_literal(text: &str) -> bool {
    let tokens: Vec<_> = Lexer::new(text).collect();
    let starts = tokens.iter().filter(|it| it.text.starts_with(|c: char| c.is_ascii_digit()));
    let mut end = 0;
    starts.into_iter().any(|token| {
        let is_new = token.at >= end;
        let (rest, mut follows_exponent) = (&text[token.at..], false);
        let mut continues = |c: char| {
            let is_sign = follows_exponent && matches!(c, '+' | '-');
            follows_exponent = matches!(c, 'e' | 'E');
            c.is_ascii_alphanumeric() || c == '.' || is_sign
        };
        let literal = &rest[..rest.find(|c| !continues(c)).unwrap_or(rest.len())];
        end = token.at + literal.len();
        let is_real = literal.contains(['.', 'e', 'E']) || text[..token.at].ends_with('.');
        is_new && is_real && literal.parse::<f64>().is_ok()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_literal_is_double_unless_it_has_a_suffix() {
        let doubles = ["x * 0.5", "x * .5", "1e-3 + x", "f(2., y)", "2.f * 1.5"];
        let others = ["x * 0.5f", "1e-3f", "v.s0 + 12", "0xe1 + x // 0.5", "a1.x", "1.5h", ".5f"];
        assert_eq!(doubles.map(super::has_double_literal), [true; 5]);
        assert_eq!(others.map(super::has_double_literal), [false; 7]);
    }
}
