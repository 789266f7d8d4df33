//! Every warning, caveat and assumption. Logic looks at its code, and never at its words.
