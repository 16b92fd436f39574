//! Plain pages, for files that come without a trace.

const STYLE: &str = ":root{color-scheme:light dark}\
    body{font:15px/1.5 system-ui,sans-serif;max-width:64rem;margin:2rem auto;padding:0 1rem}\
    h1{font-size:1.4rem;overflow-wrap:anywhere}h2{font-size:1.1rem;margin-top:2rem}\
    table{border-collapse:collapse}th,td{padding:.2rem 1.5rem .2rem 0;text-align:left}\
    tr{border-bottom:1px solid #8884}.figure{text-align:right;font-variant-numeric:tabular-nums}\
    svg{width:20rem;margin-right:1rem}svg text{fill:currentColor;font-size:12px}";

pub struct Page(String);

pub fn text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

impl Page {
    pub fn new(title: &str) -> Self {
        let title = text(title);
        Self(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n"
        ))
    }

    pub fn paragraph(&mut self, words: &str) {
        self.0 += &format!("<p>{}</p>\n", text(words));
    }

    pub fn markup(&mut self, heading: &str, markup: &str) {
        self.0 += &format!("<h2>{}</h2>\n{markup}\n", text(heading));
    }

    /// The titles are as `Table` takes them, and the first is also the heading.
    pub fn table(&mut self, titles: &[&str], rows: &[Vec<String>]) {
        let cell = |tag: &str, title: &str, words: &str| {
            let class = if title.starts_with('>') { " class=\"figure\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", text(words))
        };
        let mut table = String::from("<table>\n<tr>");
        table += "<th></th>";
        table.extend(titles[1..].iter().map(|title| cell("th", title, title.trim_matches('>'))));
        for row in rows {
            table += "\n<tr>";
            table.extend(titles.iter().zip(row).map(|(title, words)| cell("td", title, words)));
        }
        if !rows.is_empty() {
            self.markup(titles[0], &(table + "\n</table>"));
        }
    }

    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }
}
