//! A browser that keeps cookies and fills in forms.

use std::collections::BTreeMap;

use super::*;

pub const PASSWORD: &str = "온실 문 옆의 파란 호스 seven";

pub struct Browser<'a> {
    served: &'a Served,
    pub cookies: BTreeMap<String, String>,
    /// From the last page that had one.
    pub form_token: String,
}

impl Served {
    pub fn browser(&self) -> Browser<'_> {
        Browser { served: self, cookies: BTreeMap::new(), form_token: String::new() }
    }

    /// Adds the user, unless it is `admin`.
    pub async fn signed_in(&self, user: &str, role: &str) -> Browser<'_> {
        if user != "admin" {
            self.site.run("edit_user", json!({ "action": "add", "name": user, "role": role })).await;
        }
        self.site.run("set_password", json!({ "user": user, "password": PASSWORD })).await;
        let mut browser = self.browser();
        assert_eq!(browser.sign_in(user, PASSWORD).await.status, 303);
        assert_eq!(browser.get("/approvals").await.status, 200);
        browser
    }

    pub async fn call_with(&self, token: &str, call: Value) -> Answer {
        self.post(&[&format!("Authorization: Bearer {token}")], &legacy(1, "tools/call", call).to_string())
            .await
    }
}

pub fn encode(pairs: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

impl Browser<'_> {
    pub async fn get(&mut self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), "").await
    }

    pub async fn submit(&mut self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let form = encode(&[fields, &[("form_token", &self.form_token)]].concat());
        self.send(&format!("POST {path}"), &form).await
    }

    pub async fn upload(&self, path: &str, fields: &[(&str, &str)], (name, text): (&str, &str)) -> Answer {
        let part = |head: String, value: &str| {
            format!("--cut\r\nContent-Disposition: form-data; {head}\r\n\r\n{value}\r\n")
        };
        let mut body = part("name=\"form_token\"".into(), &self.form_token);
        body.extend(fields.iter().map(|(name, value)| part(format!("name=\"{name}\""), value)));
        body = body + &part(format!("name=\"file\"; filename=\"{name}\""), text) + "--cut--\r\n";
        let (cookie, length) = (self.cookie_header(), format!("Content-Length: {}", body.len()));
        let headers = [cookie.as_str(), &length, "Content-Type: multipart/form-data; boundary=cut"];
        self.served.request(&format!("POST {path}"), &headers, &body).await
    }

    pub async fn sign_in(&mut self, user: &str, password: &str) -> Answer {
        self.submit("/sign-in", &[("user", user), ("password", password)]).await
    }

    pub async fn is_signed_in(&mut self) -> bool {
        self.get("/approvals").await.status == 200
    }

    pub fn cookie_header(&self) -> String {
        format!("Cookie: {}", self.cookies.values().cloned().collect::<Vec<_>>().join("; "))
    }

    pub async fn send(&mut self, line: &str, body: &str) -> Answer {
        let answer = self
            .served
            .request(line, &[&self.cookie_header(), &format!("Content-Length: {}", body.len())], body)
            .await;
        for (_, cookie) in answer.headers.iter().filter(|(name, _)| name == "set-cookie") {
            let pair = cookie.split(';').next().unwrap();
            self.cookies.insert(pair.split('=').next().unwrap().to_owned(), pair.to_owned());
        }
        if let Some(token) = answer.field("form_token") {
            self.form_token = token.to_owned();
        }
        answer
    }
}

impl Answer {
    pub fn header(&self, wanted: &str) -> &str {
        self.headers.iter().find(|(name, _)| name == wanted).map_or("", |(_, value)| value)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.body.split(&format!(r#"name="{name}" value=""#)).nth(1)?.split('"').next()
    }

    pub fn reply(&self) -> Value {
        self.json()["result"]["structuredContent"].clone()
    }

    #[track_caller]
    pub fn assert_says(&self, texts: &[&str]) {
        for text in texts {
            assert!(self.body.contains(text), "{text:?} is not in {self:?}");
        }
    }
}
