# What single values may be. Patterns keep to what JavaScript, Python and RE2 all read alike, so they
# have no lookahead and spell white space out. In a request, null and "" mostly stand for "not given".
components:
  schemas:
    NotGiven:
      description: The same as leaving the field out.
      type: [string, "null"]
      maxLength: 0
    Format: {type: string, enum: [opaque, jwt, cookie]}
    OAuthFormat: {type: string, enum: [opaque, jwt]}
    Algorithm: {type: string, enum: [ES256, RS256]}
    OnMaxSessions: {description: "`kick` ends the oldest session. `refuse` answers 409.", type: string, enum: [kick, refuse]}
    GrantType: {type: string, enum: [authorization_code, client_credentials, refresh_token]}

    Text:
      description: Text with no control characters.
      type: [string, "null"]
      pattern: &plain '^[^\x00-\x1f\x7f-\x9f]*$'
    TextList:
      type: [array, "null"]
      items: {type: string, minLength: 1, pattern: *plain}
    Name:
      description: Text that is not blank, and has no control characters.
      type: string
      pattern: &name "^[^\\x00-\\x1f\\x7f-\\x9f]*[^\\x00-\\x1f\\x7f-\\x9f \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000][^\\x00-\\x1f\\x7f-\\x9f]*$"
    Subject:
      description: Whose session it is. A client's own sessions have `client:` and its id.
      type: string
      pattern: *name
    User:
      description: A subject that does not start with `client:`, which is reserved.
      type: string
      pattern: *name
      not: {pattern: "^client:"}
    ClientID:
      description: An OAuth client's id, with no space at either end. `tokengate` is reserved.
      type: string
      maxLength: 255
      pattern: "^[^\\x00-\\x1f\\x7f-\\x9f \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]([^\\x00-\\x1f\\x7f-\\x9f]*[^\\x00-\\x1f\\x7f-\\x9f \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])?$"
      not: {pattern: '^(\.+|tokengate)$'}
    OutsideClaim:
      description: A claim of an outside token, with no space at either end.
      type: string
      pattern: '^[^\x00-\x20\x7f-\x9f]([^\x00-\x1f\x7f-\x9f]*[^\x00-\x20\x7f-\x9f])?$'
    Scope:
      description: Words separated by spaces, as in RFC 6749.
      type: [string, "null"]
      pattern: &scope '^[ !#-\[\]-~]*$'
    OAuthText:
      description: The characters that RFC 6749 allows in an error.
      type: [string, "null"]
      maxLength: 512
      pattern: *scope
    Reason:
      description: For the audit log.
      type: [string, "null"]
      maxLength: 512
    SessionID:
      type: string
      pattern: "^[0-9a-f]{40}$"
      examples: [2bd806c97f0e00af1a1fc3328f3a5c0d1e2b4a69]
    PastedSessionID:
      description: A session's id. White space around it is dropped.
      type: string
      pattern: "^[\\t-\\r \\x85\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9A-Fa-f]{40}[\\t-\\r \\x85\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$"
    Token:
      description: A token that tokengate or a configured issuer gave out. A made-up or damaged one gets 400.
      type: string
      pattern: "^[\\t-\\r \\x85\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[!-~]+[\\t-\\r \\x85\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$"
    SubjectCursor:
      description: The `next` of the page before.
      type: string
      pattern: "^([0-9A-Fa-f]{32})?$"
    ScanCursor:
      description: The `next` of the page before.
      type: string
      pattern: "^([0-9]{1,19}|1[0-7][0-9]{18})?$"

    # The service adds the names of its issuers to these three.
    Issuer:
      description: A configured issuer's name, or `local` for tokengate itself.
      type: string
    OutsideIssuer:
      description: A configured issuer's name.
      type: string
    IntrospectedIssuer:
      description: The name of a configured issuer that has `introspection`.
      type: string

    # A pattern cannot add up, so these admit the usual spellings. The service takes any Go duration in the range.
    Delay:
      description: A Go duration, from `0s` to ten years.
      type: [string, "null"]
      pattern: '^(0|0(ms|s|m|h)|[1-9][0-9]{0,10}ms|[1-9][0-9]{0,7}(\.[0-9]{1,9})?s|[1-9][0-9]{0,5}m([0-5]?[0-9](\.[0-9]{1,9})?s)?|([1-9][0-9]{0,3}|[1-7][0-9]{4}|8[0-6][0-9]{3}|87[0-5][0-9]{2})h([0-5]?[0-9]m)?([0-5]?[0-9](\.[0-9]{1,9})?s)?|87600h(0m0s)?)?$'
    Duration:
      description: A Go duration such as `15m` or `720h`, from `1ms` to ten years.
      type: [string, "null"]
      pattern: '^([1-9][0-9]{0,10}ms|[1-9][0-9]{0,7}(\.[0-9]{1,9})?s|[1-9][0-9]{0,5}m([0-5]?[0-9](\.[0-9]{1,9})?s)?|([1-9][0-9]{0,3}|[1-7][0-9]{4}|8[0-6][0-9]{3}|87[0-5][0-9]{2})h([0-5]?[0-9]m)?([0-5]?[0-9](\.[0-9]{1,9})?s)?|87600h(0m0s)?)?$'
    IdleTimeout:
      description: How long the session may go unused. A Go duration, from `1s` to ten years.
      type: [string, "null"]
      pattern: '^([1-9][0-9]{3,10}ms|[1-9][0-9]{0,7}(\.[0-9]{1,9})?s|[1-9][0-9]{0,5}m([0-5]?[0-9](\.[0-9]{1,9})?s)?|([1-9][0-9]{0,3}|[1-7][0-9]{4}|8[0-6][0-9]{3}|87[0-5][0-9]{2})h([0-5]?[0-9]m)?([0-5]?[0-9](\.[0-9]{1,9})?s)?|87600h(0m0s)?)?$'
    JWTLife:
      description: A Go duration, from `1s` to `24h`.
      type: [string, "null"]
      pattern: '^([1-9][0-9]{3,6}ms|([1-9][0-9]{0,3}|[1-7][0-9]{4})(\.[0-9]{1,9})?s|86400s|([1-9][0-9]{0,2}|1[0-3][0-9]{2})m([0-5]?[0-9](\.[0-9]{1,9})?s)?|1440m|(1?[1-9]|10|2[0-3])h([0-5]?[0-9]m)?([0-5]?[0-9](\.[0-9]{1,9})?s)?|24h(0m0s)?)?$'

    CookieName:
      description: For a cookie. `sid` unless given.
      type: [string, "null"]
      pattern: "^[!#-'*+.0-9A-Z^-z|~-]*$"
    CookieDomain:
      description: For a cookie whose name does not start with `__Host-`.
      type: [string, "null"]
      maxLength: 255
      pattern: '^(\.?[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?(\.[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*\.?)?$'
      allOf:
        - pattern: '^$|[A-Za-z]|^((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])$'
    RedirectURI:
      description: "`https`, an app's own scheme, or `http` on loopback, with no fragment, wildcard or user name."
      type: string
      maxLength: 1024
      pattern: '^[A-Za-z][A-Za-z0-9+.-]*:(//([A-Za-z0-9._~-]*|\[::1\])(:[0-9]*)?)?(/(([!"$&-)+-.0->@-\[\]-~]|%[0-9A-Fa-f]{2})([!"$&-)+-.0->@-\[\]-~]|%[0-9A-Fa-f]{2}|/)*)?)?(\?[!"$-)+-\[\]-~]*)?$'
      anyOf:
        - pattern: '^[Hh][Tt][Tt][Pp][Ss]://[^/?:]'
        - pattern: '^[Hh][Tt][Tt][Pp]://(127\.0\.0\.1|\[::1\]|localhost)([:/?]|$)'
        # Neither the web's schemes, nor those that run or read something in the browser.
        - not: {pattern: '^([Hh][Tt][Tt][Pp][Ss]?|[Aa][Bb][Oo][Uu][Tt]|[Bb][Ll][Oo][Bb]|[Dd][Aa][Tt][Aa]|[Ff][Ii][Ll][Ee]([Ss][Yy][Ss][Tt][Ee][Mm])?|[Ff][Tt][Pp]|[Jj][Aa][Vv][Aa][Ss][Cc][Rr][Ii][Pp][Tt]|[Vv][Bb][Ss][Cc][Rr][Ii][Pp][Tt]|[Ww][Ss][Ss]?):'}
      examples: ["https://app.example/callback", "com.example.app:/callback"]
