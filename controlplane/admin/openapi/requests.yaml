# Each object is flat, for client generators. Rules between its fields are under allOf.
components:
  schemas:
    IssueRequest:
      description: A session's claims, which together may take 2 KB, and its terms.
      type: object
      additionalProperties: false
      required: [subject]
      properties:
        <<:
          - &claims
            subject: {$ref: "#/components/schemas/User"}
            username: &text {$ref: "#/components/schemas/Text"}
            client_id: *text
            scope: &scope {$ref: "#/components/schemas/Scope"}
            roles: &texts {$ref: "#/components/schemas/TextList"}
            audience: *texts
            device: *text
            name: *text
            plan: *text
            extensions: {description: Any JSON object., type: [object, "null"]}
          - &terms
            format: {description: "`opaque` unless given.", anyOf: [{$ref: "#/components/schemas/OAuthFormat"}, &notGiven {$ref: "#/components/schemas/NotGiven"}]}
            algorithm: &algorithm {description: "For a JWT. `ES256` unless given.", anyOf: [{$ref: "#/components/schemas/Algorithm"}, *notGiven]}
            access_ttl: {$ref: "#/components/schemas/Duration", description: "`15m` unless given, or `24h` for a cookie. For a JWT, `1s` to `24h`."}
            refresh_ttl: {$ref: "#/components/schemas/Duration", description: How long a session with a refresh token lasts. Not for a cookie.}
            idle_timeout: {$ref: "#/components/schemas/IdleTimeout"}
            max_sessions:
              description: The most sessions that the subject may have, with this one. 0 is no limit.
              type: [integer, "null"]
              format: int64
              minimum: 0
              maximum: 9223372036854775807
            on_max_sessions: {description: "`kick` unless given.", anyOf: [{$ref: "#/components/schemas/OnMaxSessions"}, *notGiven]}
        format: {description: "`opaque` unless given.", anyOf: [{$ref: "#/components/schemas/Format"}, *notGiven]}
        cookie_name: {$ref: "#/components/schemas/CookieName"}
        cookie_domain: {$ref: "#/components/schemas/CookieDomain"}
      allOf:
        - &onlyJWTsAreSigned
          if: {required: [format], properties: {format: {const: jwt}}}
          then: {properties: {access_ttl: {$ref: "#/components/schemas/JWTLife"}}}
          else: {properties: {algorithm: *notGiven}}
        - &onlyALimitIsEnforced
          if: {properties: {max_sessions: {enum: [0, null]}}}
          then: {properties: {on_max_sessions: *notGiven}}
        - if: {required: [format], properties: {format: {const: cookie}}}
          then: {properties: {refresh_ttl: *notGiven}}
          else: {properties: {cookie_name: *notGiven, cookie_domain: *notGiven}}
        - if: {required: [cookie_name], properties: {cookie_name: {type: string, pattern: "^__[Hh][Oo][Ss][Tt]-"}}}
          then: {properties: {cookie_domain: *notGiven}}
        - if: {required: [client_id], properties: {client_id: {const: tokengate}}}
          then: {properties: {refresh_ttl: *notGiven}}

    Selection:
      description: A parameter that is empty counts as left out.
      type: object
      additionalProperties: false
      properties:
        subject: {type: string}
        client_id: {type: string}
        cursor: {description: The `next` of the page before., type: string}
      allOf:
        - if: {required: [subject], properties: {subject: {minLength: 1}}}
          then: {properties: {subject: &subject {$ref: "#/components/schemas/Subject"}, client_id: {maxLength: 0}, cursor: {$ref: "#/components/schemas/SubjectCursor"}}}
          else: {required: [client_id], properties: {client_id: {minLength: 1}, cursor: {$ref: "#/components/schemas/ScanCursor"}}}

    ChangeRequest:
      description: An empty value clears a claim, and one that is left out stays.
      type: object
      additionalProperties: false
      properties:
        roles: {$ref: "#/components/schemas/TextList", type: array}
        scope: {$ref: "#/components/schemas/Scope", type: string}
        plan: {$ref: "#/components/schemas/Text", type: string}
        reason: &reason {$ref: "#/components/schemas/Reason"}
      allOf:
        - anyOf: [{required: [roles]}, {required: [scope]}, {required: [plan]}]

    InspectRequest:
      type: object
      additionalProperties: false
      required: [token]
      properties:
        token:
          description: An access token or a refresh token. Any text that is not blank gets an answer.
          type: string
          pattern: "[^\\t-\\r \\x85\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
        issuer:
          description: Any that could take the token, unless given.
          anyOf: [{$ref: "#/components/schemas/Issuer"}, *notGiven]

    RegisterRequest:
      type: object
      additionalProperties: false
      required: [issuer, token]
      properties:
        issuer: {$ref: "#/components/schemas/IntrospectedIssuer"}
        token: &token {$ref: "#/components/schemas/Token"}

    RevokeRequest:
      description: One target.
      oneOf:
        - $ref: "#/components/schemas/RevokeToken"
        - $ref: "#/components/schemas/RevokeSession"
        - $ref: "#/components/schemas/RevokeSubject"
        - $ref: "#/components/schemas/RevokeClient"
        - $ref: "#/components/schemas/RevokeAll"
        - $ref: "#/components/schemas/RevokeOutsideSubject"
        - $ref: "#/components/schemas/RevokeOutsideToken"
        - $ref: "#/components/schemas/RevokeOutsideSession"
    RevokeToken:
      description: Ends the session of any token that it has had, or revokes an outside token.
      type: object
      additionalProperties: false
      required: [token]
      properties:
        token: *token
        issuer: {anyOf: [{$ref: "#/components/schemas/Issuer"}, {type: "null"}]}
        <<: &manner
          wait: {description: "`false` returns without waiting out the lease.", type: [boolean, "null"]}
          reason: *reason
    RevokeSession:
      description: Ends one session.
      type: object
      additionalProperties: false
      required: [session_id]
      properties:
        session_id: {$ref: "#/components/schemas/PastedSessionID"}
        issuer: &local {type: string, const: local}
        <<: *manner
    RevokeSubject:
      description: Ends a subject's sessions, or only those with the `device` and `client_id`.
      type: object
      additionalProperties: false
      required: [subject]
      properties:
        subject: *subject
        device: &name {$ref: "#/components/schemas/Name"}
        client_id: *name
        except_session_id: {$ref: "#/components/schemas/PastedSessionID", description: One of the subject's sessions to spare.}
        block_for: {$ref: "#/components/schemas/Duration", type: string, minLength: 1, description: All the subject's logins get 403 for this long.}
        issuer: *local
        <<: *manner
    RevokeClient:
      description: Ends every session with this client id, of any subject.
      type: object
      additionalProperties: false
      required: [client_id]
      properties:
        client_id: *name
        issuer: *local
        <<: *manner
    RevokeAll:
      description: Ends every session of tokengate's own, or revokes all that an outside issuer has given out.
      type: object
      additionalProperties: false
      required: [all]
      properties:
        all: {type: boolean, const: true}
        issuer: {$ref: "#/components/schemas/Issuer"}
        <<: *manner
    RevokeOutsideSubject:
      description: Revokes the tokens that an outside issuer has given a subject so far.
      type: object
      additionalProperties: false
      required: [issuer, subject]
      properties:
        issuer: &outside {$ref: "#/components/schemas/OutsideIssuer"}
        subject: {$ref: "#/components/schemas/OutsideClaim"}
        <<: *manner
    RevokeOutsideToken:
      description: Revokes the outside tokens that have a `jti`, whenever they were issued.
      type: object
      additionalProperties: false
      required: [issuer, jti]
      properties:
        issuer: *outside
        jti: &id {$ref: "#/components/schemas/OutsideClaim", allOf: [*name]}
        <<: *manner
    RevokeOutsideSession:
      description: Revokes the outside tokens that have a `sid`, whenever they were issued.
      type: object
      additionalProperties: false
      required: [issuer, sid]
      properties:
        issuer: *outside
        sid: *id
        <<: *manner

    AcceptRequest:
      description: |
        The session's claims and terms. `scope` defaults to what was asked for, and may be less.
        A `client_id` must be the login's own.
      type: object
      additionalProperties: false
      required: [subject]
      properties:
        <<: [*claims, *terms]

    RejectRequest:
      type: object
      additionalProperties: false
      properties:
        error: {$ref: "#/components/schemas/OAuthText", description: "`access_denied` unless given."}
        error_description: {$ref: "#/components/schemas/OAuthText"}

    ClientSettings:
      description: A client, and the terms of its sessions. With the `refresh_token` grant, `refresh_ttl` is `720h` unless given.
      type: object
      additionalProperties: false
      required: [client_id]
      properties:
        client_id: {$ref: "#/components/schemas/ClientID"}
        <<:
          - *terms
          - &client
            name: {$ref: "#/components/schemas/Text", description: For the login page.}
            scope: {$ref: "#/components/schemas/Scope", description: The most that it may ask for.}
            audience: {$ref: "#/components/schemas/TextList", description: For its tokens.}
            grant_types:
              description: Required, unless the client only has `introspect`.
              type: [array, "null"]
              items: {$ref: "#/components/schemas/GrantType"}
            redirect_uris:
              description: Required for `authorization_code`.
              type: [array, "null"]
              maxItems: 32
              items: {$ref: "#/components/schemas/RedirectURI"}
            public: {description: "For a mobile or browser app, which has no secret.", type: [boolean, "null"]}
            introspect: {description: "For a resource server, which may introspect any access token.", type: [boolean, "null"]}
      allOf: &clientRules
        - *onlyJWTsAreSigned
        - *onlyALimitIsEnforced
        - if: {required: [introspect], properties: {introspect: {const: true}}}
          else: {required: [grant_types], properties: {grant_types: &some {type: array, minItems: 1}}}
        - if: {required: [public], properties: {public: {const: true}}}
          then: {properties: {introspect: {enum: [false, null]}, grant_types: {items: {enum: [authorization_code, refresh_token]}}}}
        - if: {properties: {grant_types: {items: {enum: [client_credentials, refresh_token]}}}}
          else: {required: [redirect_uris], properties: {redirect_uris: *some}}
        - if: {properties: {grant_types: {items: {enum: [authorization_code, client_credentials]}}}}
          then: {properties: {refresh_ttl: *notGiven}}

    ClientReplacement:
      description: A client's settings. What was read may be put back.
      type: object
      additionalProperties: false
      properties:
        <<: [*terms, *client]
        client_id: {description: "If it is given, it must be the one in the path.", type: string, readOnly: true}
        created_at: {description: It is ignored., type: string, format: date-time, readOnly: true}
        client_secret: {description: It cannot be chosen., type: string, readOnly: true}
      allOf: *clientRules

    SecretRequest:
      type: object
      additionalProperties: false
      properties:
        overlap: {$ref: "#/components/schemas/Delay", description: "`24h` unless given."}

    KeyRequest:
      type: object
      additionalProperties: false
      properties:
        algorithm: *algorithm
        activate_in: {$ref: "#/components/schemas/Delay", description: "When it starts to sign. `15m` unless given."}

    CheckupRequest:
      type: object
      additionalProperties: false
      properties:
        token: {description: "An outside issuer's, to judge its settings by.", type: [string, "null"]}
